#include "ranks/failure_report.hpp"

#include <new>
#include <stdexcept>

#include "parlearn/errors.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

// A report's first character. Each part of the message follows, as three fields: text, option and value.
enum Kind : char { kArgument = 'a', kMemory, kDivergence, kModelFile, kInterrupt, kOther };
// A value's first character.
enum ValueKind : char { kNoValue = 'a', kFalse, kTrue, kText };

// "<size>:<bytes>", since a user's text may hold any separator.
std::string field(const std::string& bytes) { return std::to_string(bytes.size()) + ":" + bytes; }

std::string take_field(std::string_view& report) {
  const std::size_t start = report.find(':') + 1;
  std::string bytes(report.substr(start, std::stoull(std::string(report.substr(0, start)))));
  report.remove_prefix(start + bytes.size());
  return bytes;
}

std::string encode_value(const Message::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return static_cast<char>(kText) + *text;
  if (const auto* flag = std::get_if<bool>(&value)) return {*flag ? kTrue : kFalse};
  return {kNoValue};
}

Message::Value decode_value(const std::string& bytes) {
  if (bytes[0] == kNoValue) return {};
  if (bytes[0] == kText) return bytes.substr(1);
  return bytes[0] == kTrue;
}

std::string tagged(Kind kind, const std::exception& cause) {
  std::string report(1, kind);
  for (const Message::Part& part : message_of(cause).parts) {
    report += field(part.text) + field(part.option) + field(encode_value(part.value));
  }
  return report;
}

}  // namespace

std::string report_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::invalid_argument& cause) {
    return tagged(kArgument, cause);
  } catch (const MemoryLimitError& cause) {
    return tagged(kMemory, cause);
  } catch (const std::bad_alloc&) {
    return tagged(kMemory, MemoryLimitError("out of memory"));
  } catch (const DivergenceError& cause) {
    return tagged(kDivergence, cause);
  } catch (const ModelFileError& cause) {
    return tagged(kModelFile, cause);
  } catch (const Interrupted& cause) {
    return tagged(kInterrupt, cause);
  } catch (const std::exception& cause) {
    return tagged(kOther, cause);
  } catch (...) {
    return tagged(kOther, std::runtime_error("an exception that is no std::exception"));
  }
}

void throw_reported(std::string_view report, int rank) {
  Message message = Message() + ("rank " + std::to_string(rank) + ": ");
  for (std::string_view rest = report.substr(1); !rest.empty();) {
    // A braced list is evaluated from left to right.
    message.parts.push_back({take_field(rest), take_field(rest), decode_value(take_field(rest))});
  }
  switch (report[0]) {
    case kArgument:
      throw OptionError(message);
    case kMemory:
      throw ErrorWith<MemoryLimitError>(message);
    case kDivergence:
      throw ErrorWith<DivergenceError>(message);
    case kModelFile:
      throw ErrorWith<ModelFileError>(message);
    case kInterrupt:
      throw Interrupted();
    default:
      throw std::runtime_error(message.text());
  }
}

}  // namespace parlearn::detail
