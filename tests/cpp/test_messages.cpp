#include <string>

#include "check.hpp"
#include "parlearn/errors.hpp"
#include "ranks/failure_report.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

TEST(a_report_keeps_an_errors_type_and_options) {
  const std::string cell("3:a\0b", 5);
  const Message sent = cell + option("min_count", std::string("2:")) + option("resume", true, " on") +
                       option("exclude_seen", false, "") + option("n_jobs");
  Message received;
  try {
    throw_reported(report_of(std::make_exception_ptr(ErrorWith<MemoryLimitError>(sent))), 3);
  } catch (const MemoryLimitError& error) {
    received = message_of(error);
  }
  CHECK(received.text() == "rank 3: " + cell + "min_count=2: onn_jobs");
  CHECK(received.parts.size() == sent.parts.size() + 1);
  for (std::size_t part = 1; part < received.parts.size(); ++part) {
    CHECK(received.parts[part].option == sent.parts[part - 1].option);
    CHECK(received.parts[part].value == sent.parts[part - 1].value);
  }
}

TEST(an_option_error_is_an_invalid_argument_with_a_plain_sentence) {
  const auto refuse = [] { throw OptionError("lower " + option("max_iter") + " from 5"); };
  CHECK_THROWS(std::invalid_argument, "lower max_iter from 5", refuse());
}

}  // namespace
}  // namespace parlearn::detail
