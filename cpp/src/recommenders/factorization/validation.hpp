#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/interactions.hpp"
#include "recommenders/factorization/problem.hpp"
#include "support/entry.hpp"

namespace parlearn::detail {

/// Ratings to measure a model on, stored as the training values are. An index may be kUnknown.
struct Validation {
  std::vector<Entry> entries;
  float lowest = 0;  ///< Predictions are clipped to the training range, as a model's are.
  float highest = 0;

  /// The RMSE, in the solvers' units.
  [[nodiscard]] double error(const Problem& problem, const Parameters& parameters, Run& run) const;
};

/// The fewest ratings from which a validation share says more than the default settings do.
inline constexpr std::int64_t kMinToSplit = 200;

/// Moves a random tenth of the ratings, up to a limit, to `held_out`, and returns the rest.
Csr hold_out(const Csr& ratings, std::uint64_t seed, std::vector<Entry>& held_out, Run& run);

/// The caller's own validation events, less `offset`.
std::vector<Entry> entries_of(const Events& events, double offset);

}  // namespace parlearn::detail
