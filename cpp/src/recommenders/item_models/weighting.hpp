#pragma once
// What an event weighs, in the matrix that a table is learned from and in a history that is scored with it.
#include <cstdint>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/base/user_query.hpp"
#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {

/// A query's items with their weights, each from -1 to 1.
struct Profile {
  [[nodiscard]] WeightedRows rows() const { return {items.data(), weights.data(), items.size()}; }

  Span<const std::int32_t> items;
  std::vector<float> weights;
};

class EventWeighting {
 public:
  /// Throws OptionError on a half-life that means nothing on this axis.
  EventWeighting(const RecommenderState& model, const HalfLife& half_life, const TimeAxis& axis);

  [[nodiscard]] const TimeAxis& axis() const { return axis_; }

  /// The likes among `events`, scaled to a mean square of 1, so that a penalty means the same under any half-life.
  /// An order alone does not say which events are out of date, so only times age them here.
  [[nodiscard]] Csr training_matrix(const Csr& events, const std::optional<Timeline>& timeline, Run& run) const;

  /// Ages count from the history's own last event. A dislike weighs less than 0.
  void weigh(const UserQuery& query, Profile& profile) const;

 private:
  [[nodiscard]] float of_value(float value) const;

  float typical_like_;
  bool are_ratings_;
  TimeAxis axis_;
  Decay decay_;
};

}  // namespace parlearn::detail
