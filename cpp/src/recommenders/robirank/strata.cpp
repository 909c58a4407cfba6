#include "recommenders/robirank/strata.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

// As in word2vec's unigram table, an item is listed in proportion to its probability. This is the copies of an item of
// mean count.
constexpr double kMeanCopies = 2;

}  // namespace

Strata::Strata(Span<const std::int32_t> item_counts, double negative_sampling_exponent)
    : group_of_item_(item_counts.size(), -1) {
  for (std::int32_t item = 0; item < item_counts.size(); ++item) {
    if (item_counts[item] > 0) items_.push_back(item);
  }
  const double mean = std::accumulate(item_counts.begin(), item_counts.end(), 0.0) / static_cast<double>(n_items());
  for (const std::int32_t item : items_) {
    n_copies_.push_back(std::max(1, static_cast<int>(std::lround(kMeanCopies * std::pow(item_counts[item] / mean,
                                                                                        negative_sampling_exponent)))));
  }
}

void Strata::partition(std::int32_t n_groups, std::uint64_t seed, Run& run) {
  const std::vector<std::int32_t> order =
      Random(seed, Stream::kStrata).permutation(static_cast<std::int32_t>(n_items()));
  groups_.resize(n_groups);
  run.for_each(n_groups, [&](std::int64_t index, int /*thread*/) {
    const std::int64_t begin = n_items() * index / n_groups;
    const std::int64_t end = n_items() * (index + 1) / n_groups;
    Group& group = groups_[index];
    group.table.clear();
    for (std::int64_t at = begin; at < end; ++at) {
      const std::int32_t item = items_[order[at]];
      const std::int32_t count = n_copies_[order[at]];
      group_of_item_[item] = static_cast<std::int32_t>(index);
      group.table.insert(group.table.end(), count, {item, 1 / static_cast<float>(count)});
    }
    Random(seed, Stream::kStrata, index + 1).shuffle(group.table);
    group.next = group.table.size() * run.ranks().rank() / run.ranks().size();  // ranks spread round the cycle
    group.importance_weight = static_cast<double>(n_items() - 1) / static_cast<double>(end - begin - 1);
  });
}

void Strata::draw(std::int32_t group, std::int64_t draws, kernels::RankRow* states, Rivals& rivals) {
  Group& from = groups_[group];
  const auto size = static_cast<std::int64_t>(from.table.size());
  draws = std::min(draws, size);
  const auto weight =
      static_cast<float>(from.importance_weight * static_cast<double>(size) / static_cast<double>(draws));
  rivals.items.clear();
  rivals.weights.clear();
  for (; draws > 0; --draws) {
    const TableEntry entry = from.table[from.next];
    if (++from.next == from.table.size()) from.next = 0;
    std::int32_t& place = states[entry.item].rival;
    if (place == 0) {
      rivals.items.push_back(entry.item);
      rivals.weights.push_back(0);
      place = static_cast<std::int32_t>(rivals.items.size());
    }
    rivals.weights[place - 1] += weight * entry.share;
  }
}

void Strata::release(const Rivals& rivals, kernels::RankRow* states) {
  for (const std::int32_t item : rivals.items) states[item].rival = 0;
}

}  // namespace parlearn::detail
