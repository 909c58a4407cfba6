#include "core/failure_report.hpp"

#include <new>
#include <stdexcept>

#include "parlearn/errors.hpp"

namespace parlearn::detail {
namespace {

// A report's first character.
enum Kind : char { kArgument = 'a', kMemory, kDivergence, kModelFile, kInterrupt, kOther };

std::string tagged(Kind kind, const char* message) { return static_cast<char>(kind) + std::string(message); }

}  // namespace

std::string report_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::invalid_argument& cause) {
    return tagged(kArgument, cause.what());
  } catch (const MemoryLimitError& cause) {
    return tagged(kMemory, cause.what());
  } catch (const std::bad_alloc&) {
    return tagged(kMemory, "out of memory");
  } catch (const DivergenceError& cause) {
    return tagged(kDivergence, cause.what());
  } catch (const ModelFileError& cause) {
    return tagged(kModelFile, cause.what());
  } catch (const Interrupted&) {
    return tagged(kInterrupt, "");
  } catch (const std::exception& cause) {
    return tagged(kOther, cause.what());
  } catch (...) {
    return tagged(kOther, "an exception that is no std::exception");
  }
}

void throw_reported(std::string_view report, int rank) {
  const std::string message = "rank " + std::to_string(rank) + ": " + std::string(report.substr(1));
  switch (report[0]) {
    case kArgument:
      throw std::invalid_argument(message);
    case kMemory:
      throw MemoryLimitError(message);
    case kDivergence:
      throw DivergenceError(message);
    case kModelFile:
      throw ModelFileError(message);
    case kInterrupt:
      throw Interrupted();
    default:
      throw std::runtime_error(message);
  }
}

}  // namespace parlearn::detail
