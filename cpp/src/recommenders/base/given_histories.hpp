#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Histories that a caller gave, as queries of a model. Unknown items are left out.
/// `items` are the model's ids and then any unscored ones, which a query holds only in `masked`.
class GivenHistories {
 public:
  /// A repeated item keeps its last value. Without values, each occurrence counts as a ranking model's typical like,
  /// and repeats add up; or as the highest rating. Throws std::invalid_argument on bad histories.
  GivenHistories(const RecommenderState& model, const IdMap& items, const Histories& histories, Run& run);
  /// A query for each user of `data`, whose items are matched with the model's by id.
  GivenHistories(const RecommenderState& model, const IdMap& items, const Interactions& data, Run& run);

  [[nodiscard]] QueryBatch queries() const;

 private:
  /// Rows with room for all that was given. Row r uses the places from offsets[r] up to ends[r].
  struct Rows {
    std::vector<std::int64_t> offsets;
    std::vector<std::int64_t> ends;
    std::vector<std::int32_t> items;
    std::vector<float> values;  ///< Those of occurrences may be empty, as may the times.
    std::vector<double> times;
  };

  void merge_row(const RecommenderState& model, const Histories& histories, std::int64_t row,
                 std::vector<std::int64_t>& places);
  void read_events(const RecommenderState& model, const Interactions& data, std::int32_t n_users,
                   Span<const std::int32_t> model_item_of, Run& run);
  void read_timeline(const RecommenderState& model, const Timeline& timeline, Span<const std::int32_t> model_item_of,
                     Run& run);

  std::int32_t n_scored_;  ///< The number of items that the scorer knows.
  Rows events_;
  Rows occurrences_;  // has no row if there is no order
};

}  // namespace parlearn::detail
