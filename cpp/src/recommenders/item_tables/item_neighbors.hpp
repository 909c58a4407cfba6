#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

/// A user's pairs of items are quadratic in the history, so sparse tables learn from this many at most (cap_rows).
inline constexpr std::int64_t kLongestHistory = 1000;

/// Cosine is (0.5, 0, 0.5), and RP3beta is (1, 1, beta).
struct NeighborSettings {
  std::int64_t n_neighbors = 100;
  double source_exponent = 0.5;  ///< a
  double user_exponent = 0;      ///< b
  double target_exponent = 0.5;  ///< c
};

/// Users by items with weights above 0, capped and transposed once for any number of tables.
struct CappedHistories {
  CappedHistories(const Csr& weights, Run& run, std::int64_t longest = kLongestHistory);

  Csr by_user;
  Csr by_item;
};

/// G = D_i^-a X' D_u^-b X D_i^-c with a zero diagonal, pruned in each row. D_i and D_u hold the sums of X's columns
/// and rows. A history x scores the items as x G.
Csr item_neighbors(const CappedHistories& histories, const NeighborSettings& settings, Run& run);

}  // namespace parlearn::detail
