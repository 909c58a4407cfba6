#pragma once
#include <cstdint>
#include <string>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/partial_fit.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// A model's events together with new ones, as training data in which the model's ids keep their indices.
class MergedEvents {
 public:
  /// The model must hold its events. Throws std::invalid_argument on bad `data`.
  MergedEvents(const RecommenderState& model, const Interactions& data, Duplicates duplicates, Run& run);

  [[nodiscard]] Interactions view() const;
  /// The number of new events in each row, repeated pairs included.
  [[nodiscard]] Span<const std::int32_t> new_by_user() const { return new_by_user_; }
  [[nodiscard]] Span<const std::int32_t> new_by_item() const { return new_by_item_; }

 private:
  /// Where the model has the pair of a new row, or -1.
  [[nodiscard]] std::int64_t earlier_place(const Events& rows, std::int64_t row) const;
  [[nodiscard]] std::string show_pair_at(std::int64_t place) const;
  /// Calls visit(the pair's place, the place in the timeline) for the users who have new events, oldest first.
  template <class Visit>
  void for_earlier_occurrences(Run& run, const Visit& visit) const;

  void copy_earlier(Run& run);
  void add_up(const Interactions& data, Span<const std::int64_t> places, Run& run);
  void keep_latest(const Interactions& data, Span<const std::int64_t> places, Run& run);
  void extend_timeline(const Timeline& earlier, const Interactions& data, Run& run);

  const RecommenderState& model_;
  Buffer<std::int32_t> model_user_of_;  // the model's index for each of the new data's
  Buffer<std::int32_t> model_item_of_;
  IdMap user_ids_;
  IdMap item_ids_;
  // The model's events come first, each at its place in the model.
  Buffer<std::int32_t> users_;
  Buffer<std::int32_t> items_;
  Buffer<double> values_;
  Buffer<std::int32_t> new_by_user_;
  Buffer<std::int32_t> new_by_item_;
  // The old and the new occurrences, if the model keeps them.
  Buffer<std::int32_t> row_users_;
  Buffer<std::int32_t> row_items_;
  Buffer<float> row_values_;
  Buffer<double> row_times_;
};

}  // namespace parlearn::detail
