// Evaluating lists that somebody else made.
#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "events/csr.hpp"
#include "parlearn/evaluate.hpp"
#include "recommenders/base/evaluate_shard.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/id_translation.hpp"
#include "recommenders/base/likes.hpp"

namespace parlearn {
namespace detail {
namespace {

template <class Work>
auto with_error_context(const std::string& what, const Work& work) {
  try {
    return work();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument("in " + what + ", " + error.what());
  }
}

IdMap ids_or_range(const IdMap& ids, std::int64_t count) {
  return ids.size() > 0 || count == 0 ? ids : IdMap::range(static_cast<std::int32_t>(count));
}

// The caller's rows, grouped by the test data's users, with items numbered as in RelevantItems.
class GivenLists {
 public:
  GivenLists(const Interactions& lists, const RecommenderState& training, const Interactions& test,
             const TestData& data, Run& run)
      : rows_(lists.events), offsets_(data.users.size() + 1) {
    const EventSummary summary =
        check_shared_events(rows_, lists.user_ids.size(), lists.item_ids.size(), Unknowns::kRefused, run);
    items_ = model_indices(lists.item_ids, summary.n_items, training.items.ids, "the item", run);
    if (!data.items.empty()) {
      const Buffer<std::int32_t> cols = model_indices(lists.item_ids, summary.n_items,
                                                      ids_or_range(test.item_ids, data.items.size()), "the item", run);
      for (std::int64_t item = 0; item < items_.size(); ++item) {
        if (items_[item] == kUnknown && cols[item] != kUnknown) items_[item] = new_item_index(training, cols[item]);
      }
    }
    if (data.users.empty()) return;
    const Buffer<std::int32_t> users =
        model_indices(lists.user_ids, summary.n_users, ids_or_range(test.user_ids, data.users.size()), "the user", run);
    const auto is_tested = [&](std::int32_t user) {
      return users[user] != kUnknown && users[user] < data.users.size();
    };
    for (const std::int32_t user : rows_.users) {
      if (is_tested(user)) ++offsets_[users[user]];
    }
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    order_ = Buffer<std::int64_t>(offsets_[data.users.size()]);
    for (std::int64_t row = 0; row < rows_.users.size(); ++row) {
      if (is_tested(rows_.users[row])) order_[--offsets_[users[rows_.users[row]]]] = row;
    }
  }

  [[nodiscard]] bool has(const EvaluationUser& user) const { return offsets_[user.row] < offsets_[user.row + 1]; }

  // The first k items that are not masked. A relevant item loses ties, and a repeat becomes kUnknown.
  [[nodiscard]] std::vector<std::int32_t> top(const EvaluationUser& user, std::int64_t k) const {
    std::vector<std::tuple<double, bool, std::int32_t>> entries;
    for (std::int64_t place = offsets_[user.row]; place < offsets_[user.row + 1]; ++place) {
      const std::int32_t item = items_[rows_.items[order_[place]]];
      if (contains(user.masked, item)) continue;
      entries.emplace_back(value_of(rows_, order_[place]), contains(user.relevant, item), item);
    }
    std::sort(entries.begin(), entries.end());
    entries.resize(std::min(k, static_cast<std::int64_t>(entries.size())));
    std::vector<std::int32_t> list;
    std::vector<bool> is_hit(user.relevant.size());
    for (const auto& [rank, is_relevant, item] : entries) {
      list.push_back(item);
      if (!is_relevant) continue;
      const auto place = std::lower_bound(user.relevant.begin(), user.relevant.end(), item) - user.relevant.begin();
      if (is_hit[place]) list.back() = kUnknown;
      is_hit[place] = true;
    }
    return list;
  }

 private:
  Events rows_;
  Buffer<std::int32_t> items_;
  Buffer<std::int64_t> offsets_;
  Buffer<std::int64_t> order_;
};

}  // namespace

Evaluation evaluate_lists_shard(const Interactions& lists, const Interactions& train, const Interactions& test,
                                const EvaluateOptions& options, Run& run) {
  const RecommenderState training =
      with_error_context("the training data", [&] { return TrainingData(train, run).ranking_state(run); });
  const TestData data(training, test, options, run);
  const GivenLists given =
      with_error_context("the lists", [&] { return GivenLists(lists, training, test, data, run); });
  const auto n_users = static_cast<std::int64_t>(data.ranked.size());
  RankingAccumulator accumulator(n_users, training.items.counts.size(), options.k);
  run.for_ranges(n_users, 1 + (1024 / options.k), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      const EvaluationUser& user = data.ranked[index];
      accumulator.add(index, given.top(user, options.k), user.relevant, user.is_cold);
    }
  });
  Evaluation result = evaluate_rankings(training, true, data, accumulator, options, run);
  for (const EvaluationUser& user : data.ranked) {
    if (!given.has(user)) ++(user.is_cold ? result.cold : result.known).unlisted_users;
  }
  result.known.unlisted_users = run.ranks().sum(result.known.unlisted_users);
  result.cold.unlisted_users = run.ranks().sum(result.cold.unlisted_users);
  result.unlisted_users = result.known.unlisted_users + result.cold.unlisted_users;
  return result;
}

}  // namespace detail

Evaluation evaluate_lists(const Interactions& lists, const Interactions& train, const Interactions& test,
                          const EvaluateOptions& options, const RunContext& context) {
  detail::Run run(context);
  return detail::evaluate_lists_shard(lists, train, test, options, run);
}

}  // namespace parlearn
