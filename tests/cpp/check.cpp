#include "check.hpp"

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "parlearn/config.hpp"

namespace parlearn::test {
namespace {

constexpr int kSkipped = 77;  // the exit status that ctest is told to expect

// Not a std::exception, so that no handler in a test or in the library takes it.
struct Failure {
  std::string what;
};

std::vector<std::pair<const char*, void (*)()>>& tests() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

// Why the test failed; empty if it passed.
std::string run_test(void (*body)()) {
  try {
    body();
  } catch (const Failure& failure) {
    return failure.what;
  } catch (const std::exception& error) {
    return std::string("threw: ") + error.what();
  }
  return "";
}

}  // namespace

int run_tests(const std::string& filter, bool stop_at_failure) {
  setenv("PARLEARN_OVERSUBSCRIBE", "1", 1);
  std::string level;
  try {
    level = instruction_set();
  } catch (const std::invalid_argument& error) {
    std::cout << "Skipped: " << error.what() << '\n';
    return kSkipped;
  }
  const bool verbose = std::getenv("PARLEARN_TEST_VERBOSE") != nullptr;
  int passed = 0;
  int failed = 0;
  for (const auto& [name, body] : tests()) {
    if (std::string(name).find(filter) == std::string::npos) continue;
    if (verbose) std::cout << name << std::flush;
    const auto start = std::chrono::steady_clock::now();
    const std::string failure = run_test(body);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (verbose) std::cout << ' ' << taken.count() << " s\n";
    if (!failure.empty()) std::cout << "FAILED " << name << ": " << failure << '\n';
    ++(failure.empty() ? passed : failed);
    if (failed > 0 && stop_at_failure) break;
  }
  std::cout << level << ": " << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}

bool add_test(const char* name, void (*body)()) noexcept {
  tests().emplace_back(name, body);
  return true;
}

void fail(const char* file, int line, const std::string& what) {
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): see Failure
  throw Failure{std::string(file) + ":" + std::to_string(line) + ": " + what};
}

}  // namespace parlearn::test
