#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "recommenders/blend/blend_scorer.hpp"

namespace parlearn::detail {

/// Scores are clamped to this magnitude. They are log-probabilities up to a constant, so real ones are far smaller.
inline constexpr float kLowestBlendScore = -1000;

/// One thread's scores for a loaded query. Each result lasts until the next call.
class ItemScores {
 public:
  /// `new_items` may be null.
  ItemScores(const BlendModel& blend, const NewItems* new_items) : blend_(blend), new_items_(new_items) {}

  /// The ranker's, which are for items with events.
  const std::vector<float>& score_known(QuerySignals& signals, Span<const std::int32_t> items);
  /// Of all new items, on the ranker's scale.
  const std::vector<float>& score_new(QuerySignals& signals);

 private:
  const BlendModel& blend_;
  const NewItems* new_items_;
  std::optional<ContentProfile> profile_;
  std::vector<float> hidden_;
  std::vector<float> block_;
  std::vector<float> known_;
  std::vector<float> new_;
  TopK best_;
};

}  // namespace parlearn::detail
