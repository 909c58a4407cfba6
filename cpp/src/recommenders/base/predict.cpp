#include <algorithm>
#include <numeric>
#include <vector>

#include "core/serial_run.hpp"
#include "parlearn/recommender.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/model_catalog.hpp"
#include "recommenders/base/pair_scores.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr std::int64_t kPairGrain = 1 << 12;
constexpr std::int64_t kMaxGroupedPairs = 1 << 22;

// Scores the pairs with a known item. A scorer that reads a user's events gets all of that user's pairs as one query.
void predict_scores(const RecommenderState& model, Span<const std::int32_t> users, Span<const std::int32_t> items,
                    double* predictions, Run& run) {
  std::vector<std::int32_t> pairs = all_ids(users.size());
  if (model.scorer->event_use() != EventUse::kNone) {
    pairs = descending_order(pairs, std::vector<std::uint32_t>(users.begin(), users.end()), run);
  }
  pairs.erase(std::remove_if(pairs.begin(), pairs.end(), [&](std::int32_t pair) { return items[pair] == kUnknown; }),
              pairs.end());
  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> grouped_items(pairs.size());
  for (std::size_t place = 0; place < pairs.size(); ++place) {
    if (place == 0 || users[pairs[place]] != users[pairs[place - 1]])
      offsets.push_back(static_cast<std::int64_t>(place));
    grouped_items[place] = items[pairs[place]];
  }
  const QueryBatch queries{static_cast<std::int64_t>(offsets.size()), [&](std::int64_t index) {
                             const std::int32_t user = users[pairs[offsets[index]]];
                             return model.scorer->event_use() == EventUse::kNone ? UserQuery{user}
                                                                                 : known_user(model, user);
                           }};
  offsets.push_back(static_cast<std::int64_t>(pairs.size()));
  std::vector<double> scores(pairs.size());
  score_pairs(*model.scorer, model, {queries, offsets, grouped_items}, scores, run);
  for (std::size_t place = 0; place < pairs.size(); ++place) predictions[pairs[place]] = scores[place];
}

void predict_rankings(const RecommenderState& model, Span<const std::int32_t> users, Span<const std::int32_t> items,
                      std::vector<double>& predictions, Run& run) {
  if (model.ranks_unknown_last && std::find(items.begin(), items.end(), kUnknown) != items.end()) {
    std::fill(predictions.begin(), predictions.end(), score_below(model.scorer->lowest_score(model, run)));
  }
  const auto predict_range = [&](std::int64_t begin, std::int64_t end, Run& range_run) {
    predict_scores(model, {users.data() + begin, end - begin}, {items.data() + begin, end - begin},
                   predictions.data() + begin, range_run);
  };
  if (model.scorer->event_use() == EventUse::kNone) {
    run.for_ranges(users.size(), kPairGrain, [&](std::int64_t begin, std::int64_t end, int thread) {
      predict_range(begin, end, SerialRun(run, thread).run());
    });
    return;
  }
  for (std::int64_t begin = 0; begin < users.size(); begin += kMaxGroupedPairs) {
    predict_range(begin, std::min(users.size(), begin + kMaxGroupedPairs), run);
  }
}

}  // namespace
}  // namespace detail

std::vector<double> Recommender::predict(Span<const std::int32_t> users, Span<const std::int32_t> items,
                                         const RunContext& context) const {
  const detail::RecommenderState& model = *state_;
  detail::Run run(context);
  detail::check_same_length(users.size(), items.size(), "users and items");
  detail::check_indices(users, model.users.ids, "users");
  detail::check_indices(items, item_ids(), "items");
  std::vector<std::int32_t> scored;
  if (item_ids().size() > model.items.ids.size()) items = scored = detail::scored_items(*this, items, "items");
  detail::check_users_can_be_scored(model, users);
  detail::require_memory(static_cast<double>(users.size()) * sizeof(double), "the predictions");
  std::vector<double> predictions(users.size());
  if (const detail::RatingPredictor* ratings = model.scorer->ratings()) {
    run.for_ranges(users.size(), detail::kPairGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t pair = begin; pair < end; ++pair)
        predictions[pair] = ratings->rating(model, users[pair], items[pair]);
    });
  } else {
    detail::predict_rankings(model, users, items, predictions, run);
  }
  return predictions;
}

}  // namespace parlearn
