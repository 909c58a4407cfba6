#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "schedule/block_layout.hpp"
#include "schedule/distributed_columns.hpp"
#include "schedule/token_route.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

struct TokenVisit {
  std::int32_t row_band;
  std::int32_t col_band;
  int epoch;          ///< The token's, from 0. Other tokens may be in other epochs.
  bool starts_epoch;  ///< Is this the token's first block of that epoch?
  double weight;      ///< What to scale the steps by: see TokenRoute. It is 1 while the ranks keep pace.
};

struct Epochs {
  int count;
  std::function<EpochTotals(const TokenVisit&)> visit;
  /// Called on every rank's calling thread, with the same bits, for one epoch after another once all tokens have ended
  /// it. Later epochs are under way meanwhile, so it may not call a collective.
  std::function<void(const EpochTotals&)> report;
};

/// NOMAD (Yun, Yu, Hsieh, Vishwanathan and Dhillon, 2014) across ranks, with no barrier between epochs. Each column
/// band is a token, which visits all of a rank's workers and then leaves for the next rank that is not overloaded. Only
/// its owner touches it, so a run equals some serial order. The run ends when every token has been counted in every
/// epoch.
///
/// Collective. A rank with 0 `row_bands` is left out of the epochs; at least one must have some.
void visit_distributed_nomad(DistributedColumns& columns, std::int32_t row_bands, Random random, Run& run,
                             const Epochs& epochs);

/// Collective: a grid with enough tokens for the workers of all ranks, and equal shares of this rank's row bands.
GridShape shape_for_distributed_nomad(const Csr& matrix, Run& run);

}  // namespace parlearn::detail
