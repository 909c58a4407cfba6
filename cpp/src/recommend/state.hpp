#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <variant>
#include <vector>

#include "core/dense.hpp"
#include "core/lazy.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "core/sparse.hpp"
#include "parlearn/recommender.hpp"
#include "recommend/model_settings.hpp"
#include "recommend/packed_candidates.hpp"
#include "recommend/timeline.hpp"
#include "recommend/user_share.hpp"

namespace parlearn::detail {

/// The users' half of a model, or the items'. A row with no events has zero factors and a zero bias.
struct ModelSide {
  IdMap ids;
  Matrix factors;
  Buffer<float> biases;           ///< All zero for a model without biases.
  Buffer<std::int32_t> counts;    ///< Training events in each row.
  Buffer<float> baseline_biases;  ///< Of the model mean + user bias + item bias, fitted alone.
  /// A ranking model's events above 0 in each row. Empty where every event counts; see popularity_of.
  Buffer<std::int32_t> likes{};
};

/// Everything that a trained recommender is, and that its file holds. Values are in the ratings' units.
struct RecommenderState {
  ModelSide users;
  ModelSide items;
  double global_bias = 0;  ///< The mean, or 0 for a model without biases.
  double mean = 0;
  double lowest = 0;
  double highest = 0;
  double typical_like = 0;  ///< Of a ranking model: the median value above 0.
  std::int64_t n_events = 0;
  std::optional<Csr> events;         ///< By user, holding rating - global_bias. Absent if they were not saved.
  std::optional<Timeline> timeline;  ///< Absent if `events` is, and for data with neither times nor an order.
  bool are_counts = false;
  ModelSettings settings;
  std::vector<Progress> history;
  std::optional<UserShare> share;  ///< After a fit on several ranks. Never saved.

  // Derived from the above on first use, and never saved.
  Lazy<PackedCandidates> packed_items;
  Lazy<Matrix> item_directions;
  Lazy<PackedCandidates> packed_item_directions;
  Lazy<std::vector<std::int32_t>> items_by_popularity;
  Lazy<std::int64_t> total_popularity;
  Lazy<Matrix> item_gram;  ///< H'H of the item factors H.
};

struct RecommenderAccess {
  /// Makes a finished state into a model. A ranking model's likes and typical_like are taken from its events.
  static Recommender publish(RecommenderState&& state);
  /// Takes the state back out of a model that was never copied.
  static RecommenderState reclaim(Recommender&& model);
  static const RecommenderState& state(const Recommender& model) { return *model.state_; }
};

template <class Options>
const Options& settings_of(const Recommender& model) {
  const Options* settings = std::get_if<Options>(&RecommenderAccess::state(model).settings);
  if (settings == nullptr) throw std::invalid_argument("the model is of another kind than these settings are for");
  return *settings;
}

}  // namespace parlearn::detail
