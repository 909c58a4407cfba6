#include "ranking/list_validation.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/event_checks.hpp"
#include "core/random.hpp"
#include "core/ranks.hpp"
#include "recommend/ranking_metrics.hpp"
#include "recommend/scoring.hpp"
#include "recommend/select_best.hpp"

namespace parlearn::detail {
namespace {

constexpr double kShare = 0.2;
constexpr std::int64_t kFewestLikes = 100;

// Two settings are compared on the same users, and this many tell their NDCG apart to about 1%.
std::size_t most_users(std::int32_t n_items) {
  constexpr double kMostScores = 4e8;
  return static_cast<std::size_t>(std::clamp(kMostScores / n_items, 3000.0, 10000.0));
}

// A fifth of the row's likes, rounded at random, and never all of them.
std::vector<std::int32_t> draw_likes(const Csr& events, std::int32_t user, Random random) {
  std::vector<std::int32_t> likes;
  for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
    if (events.values[place] > 0) likes.push_back(events.indices[place]);
  }
  const auto size = static_cast<std::int64_t>(likes.size());
  const auto count = size < 2 ? 0 : static_cast<std::int64_t>((kShare * static_cast<double>(size)) + random.uniform());
  for (std::int64_t at = 0; at < count; ++at) std::swap(likes[at], likes[at + random.below(size - at)]);
  likes.resize(count);
  std::sort(likes.begin(), likes.end());
  return likes;
}

}  // namespace

ListValidation::ListValidation(const Csr& events, const LikesOf& likes_of, std::uint64_t seed, Ranks& ranks) {
  const Shares users = ranks.shares(events.rows);
  const std::size_t most = most_users(events.cols);
  const std::vector<std::int32_t> order =
      Random(seed, Stream::kHoldOut).permutation(static_cast<std::int32_t>(users.total()));
  std::vector<std::int64_t> turns;
  for (std::int64_t turn = 0; turn < users.total() && turns.size() < most; ++turn) {
    const auto user = static_cast<std::int32_t>(order[turn] - users.begin(ranks.rank()));
    if (user < 0 || user >= events.rows) continue;
    std::vector<std::int32_t> likes = likes_of(user, order[turn]);
    if (likes.empty()) continue;
    turns.push_back(turn);
    users_.push_back(user);
    likes_.push_back(std::move(likes));
  }
  std::vector<std::int64_t> all_turns = ranks.gather<std::int64_t>(turns);
  if (all_turns.size() <= most) return;
  const auto too_late = all_turns.begin() + static_cast<std::int64_t>(most);
  std::nth_element(all_turns.begin(), too_late, all_turns.end());
  users_.resize(std::lower_bound(turns.begin(), turns.end(), *too_late) - turns.begin());
  likes_.resize(users_.size());
}

std::optional<ListValidation> ListValidation::hold_out(Csr& events, std::uint64_t seed, Run& run) {
  const auto draw = [&](std::int32_t user, std::int64_t number) {
    return draw_likes(events, user, Random(seed, Stream::kHoldOut, number + 1));
  };
  ListValidation validation(events, draw, seed, run.ranks());
  std::vector<std::int32_t> sample_place(events.rows, -1);
  std::int64_t n_held = 0;
  for (std::size_t place = 0; place < validation.users_.size(); ++place) {
    sample_place[validation.users_[place]] = static_cast<std::int32_t>(place);
    n_held += static_cast<std::int64_t>(validation.likes_[place].size());
  }
  if (run.ranks().sum(n_held) < kFewestLikes) return std::nullopt;

  const auto held_by = [&](std::int64_t user) {
    return sample_place[user] < 0 ? Span<const std::int32_t>{}
                                  : Span<const std::int32_t>(validation.likes_[sample_place[user]]);
  };
  Csr rest(events.rows, events.cols, events.size() - n_held);
  for (std::int32_t user = 0; user < events.rows; ++user) {
    rest.offsets[user + 1] = rest.offsets[user] + events.row_size(user) - held_by(user).size();
  }
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, 1 << 16);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
    for (std::int32_t user = cuts[part]; user < cuts[part + 1]; ++user) {
      const Span<const std::int32_t> held = held_by(user);
      std::int64_t to = rest.offsets[user];
      for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
        if (contains(held, events.indices[place])) continue;
        rest.indices[to] = events.indices[place];
        rest.values[to++] = events.values[place];
      }
    }
  });
  events = std::move(rest);
  return validation;
}

ListValidation ListValidation::of_events(const Events& events, const Csr& training, std::uint64_t seed, Run& run) {
  std::vector<std::vector<std::int32_t>> likes(training.rows);
  for (std::int64_t event = 0; event < events.users.size(); ++event) {
    const std::int32_t user = events.users[event];
    const std::int32_t item = events.items[event];
    if (user == kUnknown || item == kUnknown || value_of(events, event) <= 0) continue;
    if (training.row_size(user) > 0 && !contains(row_indices(training, user), item)) likes[user].push_back(item);
  }
  const auto distinct_likes = [&](std::int32_t user, std::int64_t /*number*/) {
    std::vector<std::int32_t> items = std::move(likes[user]);
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return items;
  };
  ListValidation validation(training, distinct_likes, seed, run.ranks());
  if (!run.ranks().any(!validation.users_.empty())) {
    throw std::invalid_argument(
        "the validation data has nothing to rank: no value above 0 for a user and an item that are both in the "
        "training data, but not as a pair");
  }
  return validation;
}

double ListValidation::ndcg(const Csr& training, const Factors& factors, Run& run) const {
  const auto n_users = static_cast<std::int64_t>(users_.size());
  RankingTally tally(n_users, training.cols, kValidationLength);
  Selection selection;
  selection.n_queries = n_users;
  selection.n = kValidationLength;
  selection.query = [&](std::int64_t query) {
    return Query{factors.users.row(users_[query]), row_indices(training, users_[query]), likes_[query]};
  };
  selection.deliver = [&](std::int64_t query, Span<const std::int32_t> list, Span<const float> /*scores*/) {
    tally.add(query, list, likes_[query]);
  };
  // An item with no event may still hold its random start.
  const Buffer<std::int32_t> counts = total_column_sizes(training, run);
  std::vector<std::int32_t> items;
  for (std::int32_t item = 0; item < training.cols; ++item) {
    if (counts[item] > 0) items.push_back(item);
  }
  // With no biases, candidates are ordered by their length alone, whatever the queries' length.
  select_best(PackedCandidates(factors.items.view(), {}, items, 1, run), selection, run);
  return run.ranks().mean(tally.means().ndcg, static_cast<double>(n_users));
}

}  // namespace parlearn::detail
