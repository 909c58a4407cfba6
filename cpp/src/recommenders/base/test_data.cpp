#include "recommenders/base/test_data.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "events/csr.hpp"
#include "events/event_checks.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/id_translation.hpp"
#include "recommenders/base/likes.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kTestGrain = 1 << 14;

bool is_relevant(double value, const std::optional<double>& min_value) {
  if (!min_value) return value > 0;
  // 0.7 stored as a float is just below 0.7, yet means it.
  return value >= *min_value || (std::abs(*min_value) <= kMaxValue && value == static_cast<float>(*min_value));
}

}  // namespace

Span<const std::int32_t> seen_items(const RecommenderState& model, std::int32_t user) {
  return user == kUnknown || !model.events ? Span<const std::int32_t>{} : row_indices(*model.events, user);
}

TestData::TestData(const RecommenderState& model, const Interactions& test, const EvaluateOptions& options, Run& run) {
  check_list_length(options.k, "k");
  if (options.min_value && !std::isfinite(*options.min_value)) throw std::invalid_argument("min_value must be finite");
  if (!model.events) {
    throw std::invalid_argument(
        "evaluate needs the training events to mask them, but the model was saved without them");
  }
  const Events& events = test.events;
  const EventSummary summary =
      check_shared_events(events, test.user_ids.size(), test.item_ids.size(), Unknowns::kRefused, run);
  n_events = run.ranks().sum(events.users.size());
  users = model_indices(test.user_ids, summary.n_users, model.users.ids, "the test data's user", run);
  items = model_indices(test.item_ids, summary.n_items, model.items.ids, "the test data's item", run);
  Buffer<float> flags(events.users.size());
  run.for_ranges(flags.size(), kTestGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t event = begin; event < end; ++event) {
      flags[event] = is_relevant(value_of(events, event), options.min_value) ? 1 : 0;
    }
  });
  const Csr relevance = sort_into_rows({events.users, events.items, flags}, summary.n_users, summary.n_items, 0, run);
  find_ranked_users(model, relevance, options.exclude_seen, run);
  count_unknown_ids(model, relevance, run);
}

void TestData::find_ranked_users(const RecommenderState& model, const Csr& relevance, bool exclude_seen, Run& run) {
  constexpr double kBytesPerUser = sizeof(EvaluationUser) + (2 * sizeof(ListMetrics));
  require_memory(kBytesPerUser * relevance.rows, "evaluating the test data's users");
  relevant_items_ = Buffer<std::int32_t>(relevance.size());
  ranked.resize(relevance.rows);
  const std::vector<std::int32_t> cuts = balanced_row_cuts(relevance, kTestGrain);
  const double n_seen = run.sum(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t range, int /*thread*/) {
    double n_seen_in_range = 0;
    for (std::int32_t row = cuts[range]; row < cuts[range + 1]; ++row) {
      const Span<const std::int32_t> seen = seen_items(model, users[row]);
      std::int32_t* relevant = relevant_items_.data() + relevance.offsets[row];
      std::int64_t count = 0;
      for (std::int64_t place = relevance.offsets[row]; place < relevance.offsets[row + 1]; ++place) {
        const std::int32_t col = relevance.indices[place];
        const bool is_seen = contains(seen, items[col]);
        n_seen_in_range += is_seen ? 1 : 0;
        if (relevance.values[place] == 0 || (is_seen && exclude_seen)) continue;
        relevant[count++] = items[col] == kUnknown ? new_item_index(model, col) : items[col];
      }
      std::sort(relevant, relevant + count);
      ranked[row] = {row, users[row], is_cold(model, users[row]), {}, {relevant, count}};
      if (exclude_seen) ranked[row].masked = seen;
    }
    return n_seen_in_range;
  });
  seen_pairs = run.ranks().sum(static_cast<std::int64_t>(n_seen));
  const auto has_none = [](const EvaluationUser& user) { return user.relevant.empty(); };
  ranked.erase(std::remove_if(ranked.begin(), ranked.end(), has_none), ranked.end());
}

void TestData::count_unknown_ids(const RecommenderState& model, const Csr& relevance, Run& run) {
  for (std::int32_t row = 0; row < relevance.rows; ++row) {
    if (relevance.row_size(row) > 0 && !is_trained(model.users, users[row])) ++unknown_users;
  }
  unknown_users = run.ranks().sum(unknown_users);
  const Buffer<std::int32_t> sizes = total_column_sizes(relevance, run);
  for (std::int32_t col = 0; col < relevance.cols; ++col) {
    if (sizes[col] > 0 && !is_trained(model.items, items[col])) ++unknown_items;
  }
}

}  // namespace parlearn::detail
