#pragma once
// A minimal test harness, so that the library's tests need nothing but a compiler.
#include <cmath>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>

namespace parlearn::test {

bool add_test(const char* name, void (*body)()) noexcept;

/// Runs the tests whose names contain `filter`, printing each failure. Returns the process's exit status.
/// With `stop_at_failure`, none is run after one has failed.
int run_tests(const std::string& filter, bool stop_at_failure = false);

/// Ends the running test as failed.
[[noreturn]] void fail(const char* file, int line, const std::string& what);

inline void check(bool holds, const char* text, const char* file, int line) {
  if (!holds) fail(file, line, text);
}

inline void check_near(double actual, double expected, double tolerance, const char* text, const char* file, int line) {
  if (std::abs(actual - expected) <= tolerance) return;
  std::ostringstream what;
  what.precision(10);
  what << text << " is " << actual << ", not within " << tolerance << " of " << expected;
  fail(file, line, what.str());
}

template <class Error>
void check_throws(const std::function<void()>& action, const std::string& part, const char* file, int line) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(part) != std::string::npos) return;
    fail(file, line, "the message \"" + std::string(error.what()) + "\" lacks \"" + part + "\"");
  }
  fail(file, line, "nothing was thrown");
}

}  // namespace parlearn::test

#define TEST(name)                                                   \
  void name();                                                       \
  const bool name##_added = ::parlearn::test::add_test(#name, name); \
  void name()
#define CHECK(...) ::parlearn::test::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_NEAR(actual, expected, tolerance) \
  ::parlearn::test::check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
/// The expression must throw an Error whose message contains `part`.
#define CHECK_THROWS(Error, part, ...) \
  ::parlearn::test::check_throws<Error>([&] { (void)(__VA_ARGS__); }, part, __FILE__, __LINE__)
