#include "recommenders/blend/content_profile.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "recommenders/blend/vector_math.hpp"
#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {

void ContentSpace::add_direction(std::int32_t item, float weight, float* sum) const {
  const float norm = std::sqrt(padded_dot(factors.row(item), factors.row(item), factors.stride()));
  if (norm < 1e-6F) return;
  add_scaled(sum, weight / norm, factors.row(item), factors.stride());
  add_scaled(sum, -weight, centre, factors.stride());
}

Csr invert_features(const Csr& features, Span<const std::int32_t> items, Run& run) {
  std::int64_t size = 0;
  for (const std::int32_t item : items) size += features.row_size(item);
  Csr rows(static_cast<std::int32_t>(items.size()), features.cols, size);
  for (std::int64_t place = 0; place < items.size(); ++place) {
    const WeightedRows entries = entries_of(features, items[place]);
    std::copy_n(entries.rows, entries.count, rows.indices.data() + rows.offsets[place]);
    std::copy_n(entries.weights, entries.count, rows.values.data() + rows.offsets[place]);
    rows.offsets[place + 1] = rows.offsets[place] + entries.count;
  }
  return transpose(rows, run);
}

void scale_to_unit(float* row, std::int64_t stride) {
  const float norm = std::sqrt(padded_dot(row, row, stride));
  for (std::int64_t col = 0; col < stride; ++col) row[col] = norm > 1e-6F ? row[col] / norm : 0;
}

void ContentProfile::load(Span<const ScoredId> likes, const Csr& inverted) {
  direction.assign(space_.factors.stride(), 0);
  touched_.clear();
  for (const ScoredId like : likes) {
    space_.add_direction(like.id(), like.score(), direction.data());
    if (!space_.has_features(like.id())) continue;
    const WeightedRows entries = entries_of(space_.features, like.id());
    for (std::int64_t at = 0; at < entries.count; ++at) {
      if (sums_[entries.rows[at]] == 0) touched_.push_back(entries.rows[at]);
      sums_[entries.rows[at]] += like.score() * entries.weights[at];
    }
  }
  scale_to_unit(direction.data(), space_.factors.stride());

  std::vector<float> weights;
  float square = 0;
  for (const std::int32_t feature : touched_) {
    weights.push_back(std::exchange(sums_[feature], 0.0F));
    square += weights.back() * weights.back();
  }
  for (float& weight : weights) weight /= std::sqrt(square) + 1e-12F;
  cosines.assign(inverted.cols, 0);
  add_sparse_rows(inverted, {touched_.data(), weights.data(), static_cast<std::int64_t>(weights.size())},
                  cosines.data());
}

}  // namespace parlearn::detail
