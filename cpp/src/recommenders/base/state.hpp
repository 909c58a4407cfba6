#pragma once
#include <any>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/half_life.hpp"
#include "parlearn/recommender.hpp"
#include "recommenders/base/scorer.hpp"
#include "recommenders/base/timeline.hpp"
#include "recommenders/base/user_shard.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {

/// A model's users, or its items.
struct ModelSide {
  IdMap ids;
  Buffer<std::int32_t> counts;  ///< Training events in each row. A row may have none.
  /// A ranking model's events above 0 in each row. Empty where every event counts; see popularity_of.
  Buffer<std::int32_t> likes{};
};

/// False for kUnknown, and for a row with no training events.
inline bool is_trained(const ModelSide& side, std::int32_t index) {
  return index != kUnknown && side.counts[index] > 0;
}

/// Time-decayed popularity: each like is weighted by the age of its pair's latest occurrence.
struct Trend {
  HalfLife half_life;      ///< Never "auto".
  Buffer<float> shares{};  ///< Of each item. Empty with no half-life.
};

/// The order of the items for a user of whom nothing is known.
struct PopularItems {
  std::vector<double> shares;       ///< Of each item; they add up to 1.
  std::vector<std::uint32_t> keys;  ///< They compare as the shares do.
  std::vector<std::int32_t> order;  ///< By falling share.
};

/// The whole state of a trained recommender, as its file stores it. Values are in the ratings' units.
struct RecommenderState {
  ModelSide users;
  ModelSide items;
  bool predicts_ratings = false;  ///< Otherwise it is a ranking model, which learns from likes.
  double global_bias = 0;         ///< The mean, or 0 for a model without biases.
  double mean = 0;
  double lowest = 0;  ///< With `highest`, the range of the training values.
  double highest = 0;
  double typical_like = 0;  ///< Of a ranking model: the median value above 0.
  std::int64_t n_events = 0;
  std::optional<Csr> events;         ///< By user, holding rating - global_bias. Absent if they were not saved.
  std::optional<Timeline> timeline;  ///< Absent if `events` is, and for data with neither times nor an order.
  bool are_counts = false;           ///< The values are counts, so those of a repeated pair add up.
  bool ranks_unknown_last = true;    ///< False in a file of version 1, whose model scores an unknown item 0.
  std::optional<Trend> trend;        ///< Absent until a fit ends, and in a file of version 1.
  std::shared_ptr<Scorer> scorer;
  std::vector<Progress> history;   ///< The log of training passes.
  std::optional<UserShard> shard;  ///< After a fit on several ranks. Never saved.

  // Derived from the above on first use, and never saved.
  Lazy<PopularItems> popular_items;
};

struct RecommenderAccess {
  /// Makes a state that is complete, such as one from a file, into a model. A fit ends with finish_fit instead.
  static Recommender publish(RecommenderState&& state);
  static const RecommenderState& state(const Recommender& model) { return *model.state_; }
  static const std::shared_ptr<const FilterState>& state(const PreparedFilter& filter) { return filter.state_; }
  /// Null if it has none. See model_catalog.hpp.
  static const ModelCatalog* catalog(const Recommender& model) { return model.catalog_.get(); }
  static Recommender with(Recommender model, std::shared_ptr<const ModelCatalog> catalog) {
    model.catalog_ = std::move(catalog);
    return model;
  }
};

template <class Options>
Options settings_of(const Recommender& model) {
  const std::any settings = RecommenderAccess::state(model).scorer->settings();
  const auto* options = std::any_cast<Options>(&settings);
  if (options == nullptr) throw std::invalid_argument("the model is of another kind than these settings are for");
  return *options;
}

}  // namespace parlearn::detail
