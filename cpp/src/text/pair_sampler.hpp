#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

/// Most pairs weigh next to nothing, so a pass takes one of weight r with chance min(1, r / unit), as an anchor of
/// weight max(1, r / unit). In expectation that is the whole objective, divided by the unit.
class PairSampler {
 public:
  PairSampler(Csr weights, double unit, std::uint64_t seed, Run& run);

  /// Each pair comes at nearly even intervals of the passes.
  [[nodiscard]] Csr sample(int pass) const;

 private:
  Run& run_;
  Csr pairs_;                              // r / unit
  Buffer<std::int64_t> probability_sums_;  // each row's sum, in fixed point
  std::uint64_t seed_;
};

}  // namespace parlearn::detail
