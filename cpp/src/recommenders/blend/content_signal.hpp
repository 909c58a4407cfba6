#pragma once
// Item cold start: scores the items that have no event by their features, and by factors regressed on those.
#include <cstdint>
#include <memory>
#include <vector>

#include "recommenders/base/state.hpp"
#include "recommenders/blend/content_weights.hpp"

namespace parlearn::detail {

struct ContentSignal {
  [[nodiscard]] ContentSpace space(MatrixView<const float> factors) const {
    return {*features, factors, centre.row(0)};
  }

  std::shared_ptr<const Csr> features;
  Matrix centre;                                ///< The mean of the known items' unit factors.
  ContentWeights mix = kDefaultContentWeights;  ///< The weight of each ContentTerm.
  std::vector<std::int32_t> items;              ///< Those that had no event, in ascending order.
  // For each of them, affinity = the cosine terms + vector . the profile's direction + bias; see content_weights.hpp.
  Matrix vectors;
  Buffer<float> biases;
};

/// A row for each item, scaled to length 1 and then without the columns that only one item has.
/// Throws std::invalid_argument on bad features.
Csr normalized_item_features(const CatalogItems& items, Run& run);

/// Also gives the new items their estimated `factors`. A model without its events keeps the `earlier` mix.
std::shared_ptr<const ContentSignal> fit_content(std::shared_ptr<const Csr> features, const RecommenderState& model,
                                                 const ContentWeights& earlier, std::uint64_t seed, Matrix& factors,
                                                 Run& run);

/// The signal's items that still have no event, ready for queries. The signal and the factors must outlive it.
struct NewItems {
  NewItems(const ContentSignal& content, const RecommenderState& model, MatrixView<const float> factors, Run& run);

  /// In `items`, or kUnknown.
  [[nodiscard]] std::int32_t place_of(std::int32_t item) const;
  /// Loads the profile, and gives its affinity for each of `items`.
  void affinities(Span<const ScoredId> likes, ContentProfile& profile, std::vector<float>& result) const;

  const ContentSignal& signal;
  ContentSpace space;
  std::vector<std::int32_t> items;
  std::vector<std::int32_t> rows;  ///< Of the signal's vectors and biases.
  Csr inverted;                    ///< invert_features of `items`.
};

}  // namespace parlearn::detail
