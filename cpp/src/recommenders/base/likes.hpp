#pragma once
// A "like" is an event with a value above 0, that is, positive implicit feedback. A ranking model learns from likes;
// the other events only say that an item was seen, or disliked.
#include <cstdint>

#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Whether every event is a like. If so, ModelSide::likes is left empty, since it would equal the counts.
inline bool are_all_likes(const RecommenderState& model) { return static_cast<float>(model.lowest) > 0; }

/// Collective: the median of the likes among evenly spaced events, which are all of them unless there are many likes.
double median_like(const Csr& events, std::int64_t n_likes, double otherwise, Ranks& ranks);

/// Where the lowest third of the training values' range ends.
inline double low_value_threshold(const RecommenderState& model) {
  return model.lowest + ((model.highest - model.lowest) / 3);
}

/// Whether a ranking model's values look like ratings, which are mostly high, and not like quantities, which are mostly
/// low.
inline bool are_ratings(const RecommenderState& model) {
  return !model.are_counts && model.highest > model.lowest && model.typical_like > low_value_threshold(model);
}

/// Sets a ranking model's likes and typical_like from the events of all ranks, if it has its own.
void set_like_statistics(RecommenderState& model, Ranks& ranks);

/// Each row's likes; for a model of ratings, all its events.
inline Span<const std::int32_t> popularities(const ModelSide& side) {
  return side.likes.empty() ? side.counts : side.likes;
}

inline std::int32_t popularity_of(const ModelSide& side, std::int32_t index) {
  return index == kUnknown ? 0 : popularities(side)[index];
}

/// Whether the user is cold: unknown, or without a like (for a model of ratings, without an event).
inline bool is_cold(const RecommenderState& model, std::int32_t user) { return popularity_of(model.users, user) == 0; }

}  // namespace parlearn::detail
