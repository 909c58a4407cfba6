#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

/// Importance sampling of the (word, context) pairs, most of which have a tiny weight. A pass takes a pair of weight r
/// with probability min(1, r / unit), and gives it the weight max(1, r / unit). In expectation that is the whole
/// objective divided by `unit`. The sampled pairs are the solver's "targets": the positives that it ranks above other
/// contexts.
class PairSampler {
 public:
  PairSampler(Csr weights, double unit, std::uint64_t seed, Run& run);

  /// The sample for one pass. A given pair recurs at nearly even intervals over the passes.
  [[nodiscard]] Csr sample(int pass) const;

 private:
  Run& run_;
  Csr pairs_;                              // r / unit
  Buffer<std::int64_t> probability_sums_;  // each row's sum, in fixed point
  std::uint64_t seed_;
};

}  // namespace parlearn::detail
