#include "recommenders/factorization/validation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "events/event_checks.hpp"
#include "kernels/dispatch.hpp"
#include "ranks/ranks.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr double kValidationShare = 0.1;
// Two settings are compared on the same ratings, and this many tell their errors apart to about 0.01%.
constexpr double kMaxHeldOut = 200'000;
constexpr std::int64_t kGrain = 4096;

}  // namespace

double Validation::error(const Problem& problem, const Parameters& parameters, Run& run) const {
  const auto size = static_cast<std::int64_t>(entries.size());
  const auto dot = kernels::active().factorization.dot;
  const Side& users = parameters.users;
  const Side& items = parameters.items;
  const double total = run.sum((size + kGrain - 1) / kGrain, [&](std::int64_t range, int /*thread*/) {
    double squares = 0;
    for (std::int64_t at = range * kGrain; at < std::min(size, (range + 1) * kGrain); ++at) {
      const auto [user, item, value] = entries[at];
      const bool knows_user = user != kUnknown && problem.user_counts[user] > 0;
      const bool knows_item = item != kUnknown && problem.item_counts[item] > 0;
      float fit = knows_user && knows_item
                      ? dot(users.factors.row(user), items.factors.row(item), users.factors.stride())
                      : static_cast<float>(problem.center * problem.to_unit);
      if (knows_user) fit += users.biases[user];
      if (knows_item) fit += items.biases[item];
      const double residual =
          std::clamp(fit, lowest * problem.to_unit, highest * problem.to_unit) - (double{value} * problem.to_unit);
      squares += residual * residual;
    }
    return squares;
  });
  return std::sqrt(run.ranks().mean(total / static_cast<double>(size), static_cast<double>(size)));
}

Csr hold_out(const Csr& ratings, std::uint64_t seed, std::vector<Entry>& held_out, Run& run) {
  // Places are counted through all ranks' ratings, so the same ones are drawn on any number of ranks.
  const RankRanges shares = run.ranks().ranges(ratings.size());
  const std::int64_t first = shares.begin(run.ranks().rank());
  const double share = std::min(kValidationShare, kMaxHeldOut / static_cast<double>(shares.total()));
  // One entry is drawn from each stratum of 1 / share, so counts are known in advance and every user gives a share.
  const auto stratum_size = static_cast<std::int64_t>(std::round(1 / share));
  const std::int64_t count = shares.total() / stratum_size;
  const auto drawn = [&](std::int64_t index) {
    return index < count ? (index * stratum_size) + Random(seed, Stream::kHoldOut, index).below(stratum_size)
                         : shares.total();
  };
  const auto drawn_before = [&](std::int64_t place) {
    const std::int64_t whole = std::min(count, (first + place) / stratum_size);
    return drawn(whole) < first + place ? whole + 1 : whole;
  };
  const std::int64_t earlier = drawn_before(0);
  held_out.resize(drawn_before(ratings.size()) - earlier);
  Csr rest(ratings.rows, ratings.cols, ratings.size() - static_cast<std::int64_t>(held_out.size()));
  const std::vector<std::int32_t> cuts = balanced_row_cuts(ratings, 1 << 16);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
    std::int64_t place = ratings.offsets[cuts[part]];
    std::int64_t taken = drawn_before(place) - earlier;
    std::int64_t next = drawn(earlier + taken) - first;
    for (std::int32_t user = cuts[part]; user < cuts[part + 1]; ++user) {
      for (; place < ratings.offsets[user + 1]; ++place) {
        if (place == next) {
          held_out[taken] = {user, ratings.indices[place], ratings.values[place]};
          next = drawn(earlier + ++taken) - first;
        } else {
          rest.indices[place - taken] = ratings.indices[place];
          rest.values[place - taken] = ratings.values[place];
        }
      }
      rest.offsets[user + 1] = place - taken;
    }
  });
  return rest;
}

std::vector<Entry> entries_of(const Events& events, double offset) {
  std::vector<Entry> entries(events.users.size());
  for (std::int64_t event = 0; event < events.users.size(); ++event) {
    entries[event] = {events.users[event], events.items[event], static_cast<float>(value_of(events, event) - offset)};
  }
  return entries;
}

}  // namespace parlearn::detail
