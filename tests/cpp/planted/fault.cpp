// Commits the fault that its argument names, so that scripts/sanitize can see that a sanitizer reports it.
#include <chrono>
#include <cstdint>
#include <iostream>
#include <limits>
#include <string>
#include <thread>

#include "core/memory.hpp"
#include "schedule/block_schedules.hpp"

namespace parlearn::detail {
namespace {

int read_past(std::int64_t size) { return Buffer<int>(size)[size]; }

// Two blocks that run at once write to one place. Hogwild runs first, since its exception must end with it.
int race() {
  const RunContext context{2, {}, {}};
  Run run(context);
  const Random order(1, Stream::kBlockOrder);
  visit_hogwild({8, 8}, order, run, [](std::int32_t, std::int32_t) {});
  int shared = 0;
  visit_wavefront({2, 4}, order, run, [&](std::int32_t row_band, std::int32_t /*col_band*/) {
    shared += row_band + 1;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  });
  return shared;
}

}  // namespace
}  // namespace parlearn::detail

// NOLINTNEXTLINE(bugprone-exception-escape): an escaping exception is no report, which the script notices
int main(int argc, char** argv) {
  const std::string fault = argc > 1 ? argv[1] : "";
  if (fault == "overrun") std::cout << parlearn::detail::read_past(3);
  if (fault == "large-overrun") std::cout << parlearn::detail::read_past(1'000'000);
  if (fault == "overflow") std::cout << std::numeric_limits<int>::max() - 1 + argc;
  if (fault == "race") std::cout << parlearn::detail::race();
}
