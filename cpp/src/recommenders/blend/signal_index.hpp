#pragma once
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "recommenders/base/packed_candidates.hpp"
#include "recommenders/blend/signals.hpp"
#include "recommenders/blend/user_neighbors.hpp"

namespace parlearn::detail {

/// The signals that score every item by a dot product.
enum DenseSignal : std::uint8_t { kFactorProducts, kSequenceProducts, kDenseSignals };

class QuerySignals;

/// Signals with all that is derived from them to answer queries. They and the factors must outlive it.
struct SignalIndex {
  /// Without `data`, there are no user neighbours.
  SignalIndex(const Signals& fitted, MatrixView<const float> item_factors, const SignalData* data, Run& run,
              Span<const std::int32_t> new_items = {});

  [[nodiscard]] std::int32_t n_items() const { return static_cast<std::int32_t>(factors.rows()); }
  [[nodiscard]] int n_dense() const { return signals.sequence.empty() ? 1 : 2; }
  [[nodiscard]] PackedCandidates pack(int dense, Span<const std::int32_t> among, Run& run) const;

  /// Approximates a user's factors from a history, as a padded row: the weighted mean of its items' factors, scaled to
  /// the typical norm of an item.
  void fold_in(const History& history, float* user) const;

  const Signals& signals;
  MatrixView<const float> factors;
  Span<const std::int32_t> left_out;  ///< The new items, ascending, which no dense signal proposes.
  std::vector<float> inverse_norms;
  float typical_norm = 0;
  ItemFeatures items;
  std::vector<PackedCandidates> packed;  ///< All items, for each dense signal.
  std::optional<UserNeighborIndex> neighbors;
  /// A workspace that one call leaves for the next, which would otherwise fault its pages in again. Access is atomic.
  mutable std::shared_ptr<QuerySignals> cached_workspace;
};

/// A history's "profile" is a weighted list of at most this many likes: the latest, or with no order an even sample.
inline constexpr std::int64_t kProfileLength = 256;

/// The weight of a like in the profile of the whole history, so many steps before its end.
float profile_weight(const TimeAxis& axis, const History& history, std::int64_t steps);

/// How many places apart the likes are that make the profile.
inline std::int64_t profile_stride(const TimeAxis& axis, const History& history) {
  return axis.kind == TimeKind::kNone ? 1 + (history.size() / (2 * kProfileLength)) : 1;
}

}  // namespace parlearn::detail
