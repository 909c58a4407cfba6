#pragma once
// What prediction, recommendation and evaluation all ask of a model.
#include <algorithm>
#include <cstdint>

#include "core/run.hpp"
#include "recommend/packed_candidates.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// False for kUnknown, and for a row with no training events.
inline bool is_trained(const ModelSide& side, std::int32_t index) {
  return index != kUnknown && side.counts[index] > 0;
}

/// The columns of one row, in ascending order.
inline Span<const std::int32_t> row_indices(const Csr& matrix, std::int32_t row) {
  return {matrix.indices.data() + matrix.offsets[row], matrix.row_size(row)};
}

inline bool contains(Span<const std::int32_t> ascending, std::int32_t index) {
  return std::binary_search(ascending.begin(), ascending.end(), index);
}

/// The model's rating, clipped to the training range.
double predict_rating(const RecommenderState& model, std::int32_t user, std::int32_t item);

/// The same from the baseline that has only a mean and biases.
double predict_baseline_rating(const RecommenderState& model, std::int32_t user, std::int32_t item);

/// These distinct items' factors and biases, ready for select_best.
PackedCandidates pack_items(const RecommenderState& model, Span<const std::int32_t> items, Run& run);

/// The same for all items, kept in the model.
const PackedCandidates& packed_items(const RecommenderState& model, Run& run);

}  // namespace parlearn::detail
