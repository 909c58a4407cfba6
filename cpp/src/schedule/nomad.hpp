#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "schedule/block_layout.hpp"
#include "schedule/itinerary.hpp"
#include "schedule/travelling_columns.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

struct TokenVisit {
  std::int32_t row_band;
  std::int32_t col_band;
  int lap;         ///< The token's, from 0. Other tokens may be in other laps.
  bool opens_lap;  ///< Is this the token's first block of that lap?
  double weight;   ///< What to scale the steps by: see Itinerary. It is 1 while the ranks keep pace.
};

struct Laps {
  int count;
  std::function<Tally(const TokenVisit&)> visit;
  /// Called on every rank's calling thread, with the same bits, for one lap after another once all tokens have made
  /// it. Later laps are under way meanwhile, so it may not call a collective.
  std::function<void(const Tally&)> report;
};

/// NOMAD (Yun, Yu, Hsieh, Vishwanathan and Dhillon, 2014) across ranks, with no barrier between laps. Each column band
/// is a token, which visits all of a rank's workers and then leaves for the next rank that is not crowded. Only its
/// holder touches it, so a run equals some serial order. The run ends when every token has been counted in every lap.
///
/// Collective. A rank with 0 `row_bands` is left out of the laps; at least one must have some.
void visit_by_roaming_tokens(TravellingColumns& columns, std::int32_t row_bands, Random random, Run& run,
                             const Laps& laps);

/// Collective: a grid with enough tokens for the workers of all ranks, and equal shares of this rank's row bands.
GridShape shape_for_roaming_tokens(const Csr& matrix, Run& run);

}  // namespace parlearn::detail
