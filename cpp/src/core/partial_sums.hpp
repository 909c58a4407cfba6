#pragma once
#include <cstdint>
#include <functional>
#include <vector>

#include "core/run.hpp"

namespace parlearn::detail {

/// Adds up vectors that many tasks contribute to, such as a gradient. Consecutive tasks form parts of about equal cost,
/// each with a vector of its own, and parts merge in order: the bits do not depend on the threads.
class PartialSums {
 public:
  /// Adds the share of tasks [begin, end) to `sums`, and returns that of a scalar such as the loss.
  /// A part can be long, so this must return early once Run::stopping(thread).
  using AddPart = std::function<double(std::int64_t begin, std::int64_t end, double* sums, int thread)>;

  /// cost_of(task) is roughly in processor cycles. There are only as many parts as are worth merging.
  PartialSums(std::int64_t size, std::int64_t n_tasks, const std::function<double(std::int64_t)>& cost_of);

  /// Overwrites the `size` values at `total`, and returns the scalars' sum. If `total` is null, so is `sums`.
  double add_up(const AddPart& add_part, double* total, Run& run) const;

 private:
  std::int64_t size_;
  std::vector<std::int64_t> cuts_;
};

/// Asks Run::stopping, which reads the clock, only once enough work has been done.
class StopPoll {
 public:
  StopPoll(Run& run, int thread) : run_(run), thread_(thread) {}

  bool after(std::int64_t operations) {
    constexpr std::int64_t kInterval = 1 << 17;
    done_ += operations;
    if (done_ < kInterval) return false;
    if (run_.stopping(thread_)) return true;
    done_ = 0;
    return false;
  }

 private:
  Run& run_;
  int thread_;
  std::int64_t done_ = 0;
};

}  // namespace parlearn::detail
