#include "linear/parallel_fits.hpp"

#include <atomic>
#include <vector>

#include "support/backoff.hpp"

namespace parlearn::detail {

void run_parallel_fits(std::int64_t count, double cost, Run& run, const std::function<void(std::int64_t, Run&)>& fit,
                       const std::function<void(std::int64_t)>& finish) {
  constexpr double kMinParallelCost = 1e5;
  constexpr double kMinCostToSplit = 1e10;  // such a fit's own products can use the threads that would be idle
  const bool splits = cost > kMinCostToSplit && 4 * count < run.threads();
  if (count == 1 || run.threads() == 1 || cost * static_cast<double>(count) < kMinParallelCost || splits) {
    for (std::int64_t index = 0; index < count; ++index) {
      fit(index, run);
      finish(index);
    }
    return;
  }
  std::vector<std::atomic<bool>> is_done(count);
  std::atomic<std::int64_t> next{0};
  std::int64_t n_finished = 0;
  run.team(count, [&](int thread, int /*team_size*/) {
    const auto should_stop = [&] {
      while (thread == 0 && n_finished < count && is_done[n_finished]) finish(n_finished++);
      return run.stopping(thread);
    };
    const RunContext context{1, should_stop, {}};
    Run own(context);
    for (std::int64_t index = next++; index < count && !should_stop(); index = next++) {
      fit(index, own);
      is_done[index] = true;
    }
    // Only this thread can see Ctrl-C, so it stays until the others are done.
    for (Backoff backoff; thread == 0 && !should_stop() && n_finished < count;) backoff.wait();
  });
}

}  // namespace parlearn::detail
