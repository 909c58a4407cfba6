#pragma once
// A history as the content signal sees it: the sum of its items' features, and of their factors' directions.
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "events/csr.hpp"
#include "recommenders/item_tables/top_k.hpp"

namespace parlearn::detail {

/// The items' features and factors. An item's "direction" is its factors scaled to length 1, less the mean of those.
struct ContentSpace {
  /// Adds weight * (v / |v| - centre) for the item's factors v, unless they are zero.
  void add_direction(std::int32_t item, float weight, float* sum) const;
  /// An item that came after the catalogue has none.
  [[nodiscard]] bool has_features(std::int32_t item) const {
    return item < features.rows && features.row_size(item) > 0;
  }

  const Csr& features;  ///< By item, in rows of length at most 1.
  MatrixView<const float> factors;
  const float* centre;  ///< The mean direction of the factors, as a padded row.
};

/// The inverted index of the items' features: a row for each feature, and a column for each place in `items`.
Csr invert_features(const Csr& features, Span<const std::int32_t> items, Run& run);

/// Scales a padded row to length 1, unless it is zero.
void scale_to_unit(float* row, std::int64_t stride);

/// The summed features and directions of one history at a time. Each thread has one, and reuses its memory.
class ContentProfile {
 public:
  explicit ContentProfile(const ContentSpace& space) : space_(space), sums_(space.features.cols) {}

  /// `likes` have weights above 0, and `inverted` is from invert_features.
  void load(Span<const ScoredId> likes, const Csr& inverted);

  std::vector<float> cosines;    ///< Of the summed features, with each of the inverted items.
  std::vector<float> direction;  ///< A padded row of length 1 or 0.

 private:
  ContentSpace space_;
  Buffer<float> sums_;
  std::vector<std::int32_t> touched_;
};

}  // namespace parlearn::detail
