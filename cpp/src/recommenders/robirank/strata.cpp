#include "recommenders/robirank/strata.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr double kAverageTickets = 2;

}  // namespace

Strata::Strata(Span<const std::int32_t> item_counts, double ticket_exponent) : group_of_item_(item_counts.size(), -1) {
  for (std::int32_t item = 0; item < item_counts.size(); ++item) {
    if (item_counts[item] > 0) items_.push_back(item);
  }
  const double mean = std::accumulate(item_counts.begin(), item_counts.end(), 0.0) / static_cast<double>(n_items());
  for (const std::int32_t item : items_) {
    n_tickets_.push_back(std::max(
        1, static_cast<int>(std::lround(kAverageTickets * std::pow(item_counts[item] / mean, ticket_exponent)))));
  }
}

void Strata::deal(std::int32_t n_groups, std::uint64_t seed, Run& run) {
  const std::vector<std::int32_t> order =
      Random(seed, Stream::kStrata).permutation(static_cast<std::int32_t>(n_items()));
  groups_.resize(n_groups);
  run.for_each(n_groups, [&](std::int64_t index, int /*thread*/) {
    const std::int64_t begin = n_items() * index / n_groups;
    const std::int64_t end = n_items() * (index + 1) / n_groups;
    Group& group = groups_[index];
    group.tickets.clear();
    for (std::int64_t at = begin; at < end; ++at) {
      const std::int32_t item = items_[order[at]];
      const std::int32_t count = n_tickets_[order[at]];
      group_of_item_[item] = static_cast<std::int32_t>(index);
      group.tickets.insert(group.tickets.end(), count, {item, 1 / static_cast<float>(count)});
    }
    Random(seed, Stream::kStrata, index + 1).shuffle(group.tickets);
    group.next = group.tickets.size() * run.ranks().rank() / run.ranks().size();  // ranks spread round the cycle
    group.stands_for = static_cast<double>(n_items() - 1) / static_cast<double>(end - begin - 1);
  });
}

void Strata::draw(std::int32_t group, std::int64_t draws, kernels::RankRow* states, Rivals& rivals) {
  Group& from = groups_[group];
  const auto size = static_cast<std::int64_t>(from.tickets.size());
  draws = std::min(draws, size);
  const auto weight = static_cast<float>(from.stands_for * static_cast<double>(size) / static_cast<double>(draws));
  rivals.items.clear();
  rivals.weights.clear();
  for (; draws > 0; --draws) {
    const Ticket ticket = from.tickets[from.next];
    if (++from.next == from.tickets.size()) from.next = 0;
    std::int32_t& place = states[ticket.item].rival;
    if (place == 0) {
      rivals.items.push_back(ticket.item);
      rivals.weights.push_back(0);
      place = static_cast<std::int32_t>(rivals.items.size());
    }
    rivals.weights[place - 1] += weight * ticket.share;
  }
}

void Strata::release(const Rivals& rivals, kernels::RankRow* states) {
  for (const std::int32_t item : rivals.items) states[item].rival = 0;
}

}  // namespace parlearn::detail
