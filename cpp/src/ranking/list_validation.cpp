#include "ranking/list_validation.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/event_checks.hpp"
#include "core/random.hpp"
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

std::optional<ListValidation> ListValidation::hold_out(Csr& events, std::uint64_t seed, Run& run) {
  ListValidation validation;
  std::vector<std::int32_t> sample_place(events.rows, -1);
  std::int64_t n_held = 0;
  for (const std::int32_t user : Random(seed, Stream::kHoldOut).permutation(events.rows)) {
    if (validation.users_.size() == most_users(events.cols)) break;
    std::vector<std::int32_t> likes = draw_likes(events, user, Random(seed, Stream::kHoldOut, user + 1U));
    if (likes.empty()) continue;
    n_held += static_cast<std::int64_t>(likes.size());
    sample_place[user] = static_cast<std::int32_t>(validation.users_.size());
    validation.users_.push_back(user);
    validation.likes_.push_back(std::move(likes));
  }
  if (n_held < kFewestLikes) return std::nullopt;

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

ListValidation ListValidation::of_events(const Events& events, const Csr& training, std::uint64_t seed) {
  std::vector<std::vector<std::int32_t>> likes(training.rows);
  for (std::int64_t event = 0; event < events.users.size(); ++event) {
    const std::int32_t user = events.users[event];
    const std::int32_t item = events.items[event];
    if (user == kUnknown || item == kUnknown || value_of(events, event) <= 0) continue;
    if (training.row_size(user) > 0 && !contains(row_indices(training, user), item)) likes[user].push_back(item);
  }
  ListValidation validation;
  for (const std::int32_t user : Random(seed, Stream::kHoldOut).permutation(training.rows)) {
    if (validation.users_.size() == most_users(training.cols)) break;
    std::vector<std::int32_t>& items = likes[user];
    if (items.empty()) continue;
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
    validation.users_.push_back(user);
    validation.likes_.push_back(std::move(items));
  }
  if (validation.users_.empty()) {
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
    tally.add(query, list, {likes_[query], static_cast<std::int64_t>(likes_[query].size())});
  };
  // An item with no event may still hold its random start.
  const Buffer<std::int32_t> counts = column_sizes(training, run);
  std::vector<std::int32_t> items;
  for (std::int32_t item = 0; item < training.cols; ++item) {
    if (counts[item] > 0) items.push_back(item);
  }
  // With no biases, candidates are ordered by their length alone, whatever the queries' length.
  select_best(PackedCandidates(factors.items.view(), {}, items, 1, run), selection, run);
  return tally.means().ndcg;
}

}  // namespace parlearn::detail
