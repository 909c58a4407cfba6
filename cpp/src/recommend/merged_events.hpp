#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/partial_fit.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// A model's events together with new ones, as training data in which the model's ids keep their indices.
class MergedEvents {
 public:
  /// The model must hold its events. Throws std::invalid_argument on bad `data`.
  MergedEvents(const RecommenderState& model, const Interactions& data, Duplicates duplicates, Run& run);

  [[nodiscard]] Interactions view() const { return {{users_, items_, values_}, user_ids_, item_ids_}; }
  /// The number of new events in each row, repeated pairs included.
  [[nodiscard]] Span<const std::int32_t> new_by_user() const { return new_by_user_; }
  [[nodiscard]] Span<const std::int32_t> new_by_item() const { return new_by_item_; }

 private:
  void copy_earlier(const RecommenderState& model, Run& run);

  IdMap user_ids_;
  IdMap item_ids_;
  // The model's events come first, each at its place in the model.
  Buffer<std::int32_t> users_;
  Buffer<std::int32_t> items_;
  Buffer<double> values_;
  Buffer<std::int32_t> new_by_user_;
  Buffer<std::int32_t> new_by_item_;
};

}  // namespace parlearn::detail
