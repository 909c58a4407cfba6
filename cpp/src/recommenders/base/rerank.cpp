#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "parlearn/recommender.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/model_catalog.hpp"
#include "recommenders/base/pair_scores.hpp"
#include "recommenders/base/top_lists.hpp"

namespace parlearn {
namespace detail {
namespace {

// The score of each candidate, which may be kUnknown.
std::vector<double> candidate_scores(const RecommenderState& model, const PairRequest& all, Run& run) {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> known;
  for (std::int64_t list = 0; list < all.queries.size; ++list) {
    std::remove_copy(all.items.data() + all.offsets[list], all.items.data() + all.offsets[list + 1],
                     std::back_inserter(known), kUnknown);
    offsets.push_back(static_cast<std::int64_t>(known.size()));
  }
  std::vector<double> known_scores(known.size());
  score_pairs(*model.scorer, model, {all.queries, offsets, known}, known_scores, run);
  std::vector<double> scores(all.items.size());
  for (std::int64_t list = 0, next = 0; list < all.queries.size; ++list) {
    for (std::int64_t place = all.offsets[list]; place < all.offsets[list + 1]; ++place) {
      scores[place] =
          all.items[place] == kUnknown ? unknown_item_score(model, all.queries.at(list), run) : known_scores[next++];
    }
  }
  return scores;
}

}  // namespace
}  // namespace detail

Recommendations Recommender::rerank(Span<const std::int32_t> users, Span<const std::int64_t> offsets,
                                    Span<const std::int32_t> items, std::optional<std::int64_t> n,
                                    const RunContext& context) const {
  const detail::RecommenderState& model = *state_;
  detail::Run run(context);
  if (n) detail::check_list_length(*n, "n");
  detail::check_offsets(offsets, items.size(), "the candidates'");
  detail::check_same_length(users.size(), offsets.size() - 1, "the users and their lists of candidates");
  detail::check_indices(users, model.users.ids, "users");
  detail::check_users_can_be_scored(model, users);
  constexpr double kCandidateBytes = 48;
  detail::require_memory(kCandidateBytes * static_cast<double>(items.size()), "ordering the candidates");
  const std::vector<std::int32_t> scored = detail::scored_items(*this, items, "items");
  const detail::QueryBatch queries{users.size(), [&](std::int64_t at) { return detail::known_user(model, users[at]); }};
  const std::vector<double> scores = detail::candidate_scores(model, {queries, offsets, scored}, run);

  std::vector<std::int64_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_better = [&](std::int64_t left, std::int64_t right) {
    return std::pair(scored[left] != kUnknown, scores[left]) > std::pair(scored[right] != kUnknown, scores[right]);
  };
  run.for_ranges(users.size(), 64, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t list = begin; list < end; ++list) {
      std::stable_sort(order.begin() + offsets[list], order.begin() + offsets[list + 1], is_better);
    }
  });
  Recommendations lists{{0}, {}, {}, {}};
  for (std::int64_t list = 0; list < users.size(); ++list) {
    const std::int64_t length = std::min(offsets[list + 1] - offsets[list], n.value_or(items.size()));
    for (std::int64_t at = offsets[list]; at < offsets[list] + length; ++at) {
      lists.places.push_back(order[at]);
      lists.items.push_back(items[order[at]]);
      lists.scores.push_back(scores[order[at]]);
    }
    lists.offsets.push_back(lists.offsets.back() + length);
    lists.cold.push_back(model.scorer->is_cold(model, queries.at(list)) ? 1 : 0);
  }
  return lists;
}

}  // namespace parlearn
