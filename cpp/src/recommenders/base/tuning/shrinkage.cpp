#include "recommenders/base/tuning/shrinkage.hpp"

#include <algorithm>
#include <cstdint>

#include "recommenders/base/user_means.hpp"

namespace parlearn::detail {
namespace {

// A user with one like has none to hold out. So such a user is judged on the held-out likes of another who has that
// item too. Both must be on this rank.
HeldOutLikes proxies_for_single_users(const Csr& events, const HeldOutLikes& held_out) {
  std::vector<std::int32_t> single_user_of(events.cols, kUnknown);
  for (std::int32_t user = 0; user < events.rows; ++user) {
    const std::int64_t place = events.offsets[user];
    if (events.row_size(user) == 1 && events.values[place] > 0) single_user_of[events.indices[place]] = user;
  }
  HeldOutLikes proxies{events.cols};
  for (const HeldOutUser& held : held_out.users) {
    const std::int64_t size = held.likes.empty() ? 0 : events.row_size(held.user);
    for (std::int64_t position = 0; position < size; ++position) {
      // Not from the row's start, where the earliest or most popular items tend to be.
      const std::int64_t place = events.offsets[held.user] + ((held.likes[0] + position) % size);
      const std::int32_t single = single_user_of[events.indices[place]];
      if (single == kUnknown || events.values[place] <= 0) continue;
      proxies.users.push_back({single, held.likes});
      break;
    }
  }
  return proxies;
}

}  // namespace

bool most_users_have_one_event(const Csr& events, Ranks& ranks) {
  constexpr std::int64_t kMinUsers = 100;  // among fewer, popularity says no more than the model does
  std::int64_t n_users = 0;
  std::int64_t n_single = 0;
  for (std::int32_t user = 0; user < events.rows; ++user) {
    n_users += events.row_size(user) > 0 ? 1 : 0;
    n_single += events.row_size(user) == 1 ? 1 : 0;
  }
  n_users = ranks.sum(n_users);
  return 2 * ranks.sum(n_single) > n_users && n_users >= kMinUsers;
}

double choose_shrinkage(Span<const double> weights, const std::function<std::vector<double>(double)>& user_ndcgs,
                        Run& run) {
  Ranks& ranks = run.ranks();
  constexpr std::int64_t kManyUsers = 1000;
  std::vector<std::vector<double>> ndcgs;
  // A paired test: whether weight `to` beats weight `from` by more than `errors` standard errors.
  const auto is_paired_gain = [&](std::int64_t from, std::int64_t to, double errors) {
    const auto of_user = [&](std::int64_t user) { return UserTotal{ndcgs[to][user] - ndcgs[from][user], 1}; };
    const Estimate gain = mean_over_users(static_cast<std::int64_t>(ndcgs[to].size()), of_user, ranks);
    return gain.mean > errors * gain.standard_error;
  };
  std::int64_t best = 0;
  for (std::int64_t place = 0; place < weights.size(); ++place) {
    ndcgs.push_back(user_ndcgs(weights[place]));
    if (is_paired_gain(best, place, 0)) best = place;
    // Stop once a weight is clearly worse than the best, since larger ones are worse still.
    if (ranks.sum(static_cast<std::int64_t>(ndcgs[0].size())) >= kManyUsers && is_paired_gain(place, best, 3)) break;
  }
  // The model is significantly better than popularity, so it is shrunk only for a significant gain.
  if (is_paired_gain(static_cast<std::int64_t>(ndcgs.size()) - 1, best, 3))
    return weights[is_paired_gain(0, best, 2) ? best : 0];
  // Otherwise take the largest weight that is not significantly worse than the best.
  std::int64_t largest = weights.size() - 1;
  while (is_paired_gain(largest, best, 2)) --largest;
  return weights[largest];
}

double choose_shrinkage(Span<const double> weights, const Csr& events, const HeldOutLikes* held_out,
                        const std::function<std::vector<double>(const HeldOutLikes&, double)>& user_ndcgs, Run& run) {
  constexpr std::size_t kMinProxies = 100;  // on samples of MovieLens, fewer gave false positives
  const auto weight_for = [&](const HeldOutLikes& users) {
    return choose_shrinkage(weights, [&](double weight) { return user_ndcgs(users, weight); }, run);
  };
  if (!most_users_have_one_event(events, run.ranks())) return held_out == nullptr ? 0 : weight_for(*held_out);
  const HeldOutLikes proxies = held_out == nullptr ? HeldOutLikes() : proxies_for_single_users(events, *held_out);
  if (held_out == nullptr || run.ranks().sum(proxies.users.size()) < kMinProxies) return weights[weights.size() - 1];
  const double weight = weight_for(*held_out);
  return std::max(weight, weight_for(proxies));
}

}  // namespace parlearn::detail
