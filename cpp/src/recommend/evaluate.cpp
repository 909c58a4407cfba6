#include "parlearn/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "core/event_checks.hpp"
#include "recommend/argument_checks.hpp"
#include "recommend/evaluate_share.hpp"
#include "recommend/foreign_ids.hpp"
#include "recommend/likes.hpp"
#include "recommend/popularity.hpp"
#include "recommend/ranking_metrics.hpp"
#include "recommend/scoring.hpp"
#include "recommend/select_best.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr std::int64_t kGrain = 1 << 14;

bool is_relevant(double value, const std::optional<double>& min_value) {
  if (!min_value) return value > 0;
  // 0.7 stored as a float is just below 0.7, yet means it.
  return value >= *min_value || (std::abs(*min_value) <= kMaxValue && value == static_cast<float>(*min_value));
}

// Test data, with its indices translated to the model's.
struct TestData {
  Buffer<std::int32_t> users;
  Buffer<std::int32_t> items;
  Csr relevance;  // in the test data's own indices: 1 for a relevant pair, else 0
};

TestData read_test_data(const RecommenderState& model, const Interactions& test, const EvaluateOptions& options,
                        Run& run) {
  const Events& events = test.events;
  const EventSummary summary =
      check_shared_events(events, test.user_ids.size(), test.item_ids.size(), Unknowns::kRefused, run);
  TestData data;
  data.users = model_indices(test.user_ids, summary.n_users, model.users.ids, "the test data's user", run);
  data.items = model_indices(test.item_ids, summary.n_items, model.items.ids, "the test data's item", run);
  Buffer<float> relevance(events.users.size());
  run.for_ranges(relevance.size(), kGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t event = begin; event < end; ++event) {
      relevance[event] = is_relevant(value_of(events, event), options.min_value) ? 1 : 0;
    }
  });
  data.relevance = sort_into_rows({events.users, events.items, relevance}, summary.n_users, summary.n_items, 0, run);
  return data;
}

// predict(user, item) takes the model's indices.
template <class Predict>
RatingErrors rating_errors(const Events& events, const TestData& data, std::int64_t grain, const Predict& predict,
                           Run& run) {
  struct Sums {
    double squared = 0;
    double absolute = 0;
  };
  const std::int64_t size = events.users.size();
  std::vector<Sums> ranges((size + grain - 1) / grain);
  run.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Sums sums;
    for (std::int64_t event = begin; event < end; ++event) {
      const double error =
          value_of(events, event) - predict(data.users[events.users[event]], data.items[events.items[event]]);
      sums.squared += error * error;
      sums.absolute += std::abs(error);
    }
    ranges[begin / grain] = sums;
  });
  Sums total;
  for (const Sums& sums : ranges) total = {total.squared + sums.squared, total.absolute + sums.absolute};
  Ranks& ranks = run.ranks();
  const auto count = static_cast<double>(ranks.sum(size));
  return {std::sqrt(ranks.sum(total.squared) / count), ranks.sum(total.absolute) / count};
}

RatingEvaluation evaluate_ratings(const RecommenderState& model, const Events& events, const TestData& data, Run& run) {
  const auto rating = [&](std::int32_t user, std::int32_t item) { return predict_rating(model, user, item); };
  const auto mean = [&](std::int32_t /*user*/, std::int32_t /*item*/) { return model.mean; };
  const auto biases = [&](std::int32_t user, std::int32_t item) { return predict_baseline_rating(model, user, item); };
  return {rating_errors(events, data, rows_per_task(model.items.factors.cols()), rating, run),
          rating_errors(events, data, kGrain, mean, run), rating_errors(events, data, kGrain, biases, run)};
}

Span<const std::int32_t> seen_items(const Csr& training, std::int32_t user) {
  return user == kUnknown ? Span<const std::int32_t>{} : row_indices(training, user);
}

void count_unknown_ids(const RecommenderState& model, const TestData& data, Evaluation& result, Run& run) {
  for (std::int32_t row = 0; row < data.relevance.rows; ++row) {
    if (data.relevance.row_size(row) > 0 && !is_trained(model.users, data.users[row])) ++result.unknown_users;
  }
  result.unknown_users = run.ranks().sum(result.unknown_users);
  const Buffer<std::int32_t> sizes = total_column_sizes(data.relevance, run);
  for (std::int32_t col = 0; col < data.relevance.cols; ++col) {
    if (sizes[col] > 0 && !is_trained(model.items, data.items[col])) ++result.unknown_items;
  }
}

std::int64_t count_seen_pairs(const Csr& training, const TestData& data, Run& run) {
  const std::vector<std::int32_t> cuts = balanced_row_cuts(data.relevance, kGrain);
  const auto count_range = [&](std::int64_t range, int /*thread*/) {
    double count = 0;
    for (std::int32_t row = cuts[range]; row < cuts[range + 1]; ++row) {
      const Span<const std::int32_t> seen = seen_items(training, data.users[row]);
      for (const std::int32_t col : row_indices(data.relevance, row)) count += contains(seen, data.items[col]) ? 1 : 0;
    }
    return count;
  };
  return static_cast<std::int64_t>(run.sum(static_cast<std::int64_t>(cuts.size()) - 1, count_range));
}

struct RankedUser {
  std::int32_t user = kUnknown;
  RelevantItems relevant;
};

// The users with a relevant item. Their items are kept in `storage`, which has a place for each test event.
std::vector<RankedUser> ranked_users(const TestData& data, Buffer<std::int32_t>& storage, Run& run) {
  const Csr& relevance = data.relevance;
  std::vector<RankedUser> users(relevance.rows);
  const std::vector<std::int32_t> cuts = balanced_row_cuts(relevance, kGrain);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t range, int /*thread*/) {
    for (std::int32_t row = cuts[range]; row < cuts[range + 1]; ++row) {
      std::int32_t* known = storage.data() + relevance.offsets[row];
      std::int64_t n_known = 0;
      std::int64_t count = 0;
      for (std::int64_t place = relevance.offsets[row]; place < relevance.offsets[row + 1]; ++place) {
        if (relevance.values[place] == 0) continue;
        ++count;
        const std::int32_t item = data.items[relevance.indices[place]];
        if (item != kUnknown) known[n_known++] = item;
      }
      std::sort(known, known + n_known);
      users[row] = {data.users[row], {{known, n_known}, count}};
    }
  });
  const auto has_none = [](const RankedUser& user) { return user.relevant.count == 0; };
  users.erase(std::remove_if(users.begin(), users.end(), has_none), users.end());
  return users;
}

void evaluate_lists(const RecommenderState& model, const Csr& training, const TestData& data, std::int64_t k,
                    Evaluation& result, Run& run) {
  constexpr double kBytesPerUser = sizeof(RankedUser) + (2 * sizeof(RankingMetrics)) + sizeof(std::int64_t);
  require_memory(kBytesPerUser * data.relevance.rows, "evaluating the test data's users");
  Buffer<std::int32_t> storage(data.relevance.size());
  const std::vector<RankedUser> users = ranked_users(data, storage, run);
  const auto n_users = static_cast<std::int64_t>(users.size());
  const std::int64_t n_items = model.items.factors.rows();
  RankingTally ranking(n_users, n_items, k);
  RankingTally popularity(n_users, n_items, k);

  const std::vector<std::int32_t>& by_popularity = items_by_popularity(model, run);
  run.for_ranges(n_users, 1 + (kGrain / 16 / k), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      const auto& [user, relevant] = users[index];
      const std::vector<std::int32_t> list =
          most_popular(model, by_popularity, k, seen_items(training, user), relevant.known);
      popularity.add(index, list, relevant);
      if (is_cold(model, user)) ranking.add(index, list, relevant);
    }
  });

  std::vector<std::int64_t> warm;
  for (std::int64_t index = 0; index < n_users; ++index) {
    if (!is_cold(model, users[index].user)) warm.push_back(index);
  }
  Selection selection;
  selection.n_queries = static_cast<std::int64_t>(warm.size());
  selection.n = k;
  selection.query = [&](std::int64_t query) {
    const auto& [user, relevant] = users[warm[query]];
    return Query{model.users.factors.row(user), seen_items(training, user), relevant.known};
  };
  selection.deliver = [&](std::int64_t query, Span<const std::int32_t> list, Span<const float> /*scores*/) {
    ranking.add(warm[query], list, users[warm[query]].relevant);
  };
  select_best(packed_items(model, run), selection, run);

  result.n_ranked_users = run.ranks().sum(n_users);
  result.ranking = ranking.means(run.ranks());
  result.popularity = popularity.means(run.ranks());
}

}  // namespace

Evaluation evaluate_share(const RecommenderState& model, const Interactions& test, const EvaluateOptions& options,
                          Run& run) {
  check_list_length(options.k, "k");
  if (options.min_value && !std::isfinite(*options.min_value)) throw std::invalid_argument("min_value must be finite");
  if (!model.events) {
    throw std::invalid_argument(
        "evaluate needs the training events to mask them, but the model was saved without them");
  }
  const TestData data = read_test_data(model, test, options, run);

  Evaluation result;
  result.n_events = run.ranks().sum(test.events.users.size());
  if (predicts_ratings(model.settings)) result.ratings = evaluate_ratings(model, test.events, data, run);
  result.seen_pairs = run.ranks().sum(count_seen_pairs(*model.events, data, run));
  count_unknown_ids(model, data, result, run);
  evaluate_lists(model, *model.events, data, options.k, result, run);
  return result;
}

}  // namespace detail

Evaluation evaluate(const Recommender& model, const Interactions& test, const EvaluateOptions& options,
                    const RunContext& context) {
  const detail::RecommenderState& state = detail::RecommenderAccess::state(model);
  if (state.share) state.share->refuse("evaluate", "evaluate on all ranks together, with the communicator");
  detail::Run run(context);
  return detail::evaluate_share(state, test, options, run);
}

}  // namespace parlearn
