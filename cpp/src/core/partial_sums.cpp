#include "core/partial_sums.hpp"

#include <algorithm>

#include "core/dense.hpp"
#include "core/memory.hpp"

namespace parlearn::detail {
namespace {

// Not tuned: enough parts for many threads, each worth a task (in cycles), within 512 MB of partial sums.
constexpr double kMaxParts = 256;
constexpr double kMinPartCost = 1e5;
constexpr double kCostPerSum = 32;  // so that clearing and merging a part's vector is a small share of its time
constexpr double kMaxSums = 1 << 26;

}  // namespace

PartialSums::PartialSums(std::int64_t size, std::int64_t n_tasks, const std::function<double(std::int64_t)>& cost_of)
    : size_(size), cuts_{0} {
  double total = 0;
  for (std::int64_t task = 0; task < n_tasks; ++task) total += cost_of(task);
  const auto sums = static_cast<double>(size);
  const double part_cost = std::max({kMinPartCost, kCostPerSum * sums, total / kMaxParts, total * sums / kMaxSums});
  double cost = 0;
  for (std::int64_t task = 0; task + 1 < n_tasks; ++task) {
    cost += cost_of(task);
    if (cost < part_cost) continue;
    cuts_.push_back(task + 1);
    cost = 0;
  }
  cuts_.push_back(n_tasks);
  require_memory(static_cast<double>(cuts_.size() - 1) * sums * sizeof(double), "the threads' partial sums");
}

double PartialSums::add_up(const AddPart& add_part, double* total, Run& run) const {
  const auto n_parts = static_cast<std::int64_t>(cuts_.size()) - 1;
  if (total == nullptr) {
    return run.sum(n_parts, [&](std::int64_t part, int thread) {
      return add_part(cuts_[part], cuts_[part + 1], nullptr, thread);
    });
  }
  const std::int64_t stride = padded(size_);
  Buffer<double> sums(n_parts * stride);
  const double scalar = run.sum(n_parts, [&](std::int64_t part, int thread) {
    return add_part(cuts_[part], cuts_[part + 1], sums.data() + (part * stride), thread);
  });
  run.for_ranges(size_, 1 + ((1 << 17) / n_parts), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::copy(sums.data() + begin, sums.data() + end, total + begin);
    for (std::int64_t part = 1; part < n_parts; ++part) {
      for (std::int64_t at = begin; at < end; ++at) total[at] += sums[(part * stride) + at];
    }
  });
  return scalar;
}

}  // namespace parlearn::detail
