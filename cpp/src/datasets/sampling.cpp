#include "datasets/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace parlearn::detail {

std::vector<std::int64_t> apportion(const std::vector<double>& weights, std::int64_t total, std::int64_t cap) {
  const auto size = static_cast<std::int64_t>(weights.size());
  std::vector<std::int32_t> heaviest(size);
  std::iota(heaviest.begin(), heaviest.end(), 0);
  std::stable_sort(heaviest.begin(), heaviest.end(), [&](auto a, auto b) { return weights[a] > weights[b]; });

  // Heaviest first, so that what the cap and the rounding leave over passes to the rest.
  std::vector<std::int64_t> offsets(size + 1);
  double weight_left = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::int64_t rank = 0; rank < size; ++rank) {
    const std::int32_t index = heaviest[rank];
    const double fraction = weights[index] / std::max(weight_left, weights[index]);
    const std::int64_t least = total - ((size - rank - 1) * cap);
    const std::int64_t fair = std::llround(static_cast<double>(total) * fraction);
    offsets[index + 1] = std::min({std::max(fair, least), cap, total});
    total -= offsets[index + 1];
    weight_left -= weights[index];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

DistinctSampler::DistinctSampler(std::vector<double> weights)
    : weights_(std::move(weights)), keep_(weights_), alias_(weights_.size()) {
  const auto size = static_cast<std::int32_t>(weights_.size());
  const double mean = std::accumulate(weights_.begin(), weights_.end(), 0.0) / size;
  std::vector<std::int32_t> light;
  std::vector<std::int32_t> heavy;
  for (std::int32_t index = 0; index < size; ++index) {
    keep_[index] /= mean;
    alias_[index] = index;
    (keep_[index] < 1 ? light : heavy).push_back(index);
  }
  while (!light.empty() && !heavy.empty()) {
    const std::int32_t donor = heavy.back();
    alias_[light.back()] = donor;
    keep_[donor] -= 1 - keep_[light.back()];
    light.pop_back();
    if (keep_[donor] < 1) {
      heavy.pop_back();
      light.push_back(donor);
    }
  }
}

void DistinctSampler::draw(std::int64_t count, Random& random, Scratch& scratch) const {
  const auto size = static_cast<std::int32_t>(weights_.size());
  auto& [drawn, taken, arrivals] = scratch;
  drawn.clear();
  taken.resize(size);
  for (std::int32_t tries = 0; count > 0 && tries < size; ++tries) {
    const auto slot = static_cast<std::int32_t>(random.below(size));
    const std::int32_t index = random.uniform() < keep_[slot] ? slot : alias_[slot];
    if (taken[index]) continue;
    taken[index] = true;
    drawn.push_back(index);
    --count;
  }
  if (count > 0) {
    // Rejection sampling stalls once the heavy indices are taken. Taking the smallest keys Exp(1) / weight gives the
    // same distribution (Efraimidis and Spirakis, 2006).
    arrivals.clear();
    for (std::int32_t index = 0; index < size; ++index) {
      if (!taken[index]) arrivals.emplace_back(-std::log(1 - random.uniform()) / weights_[index], index);
    }
    std::partial_sort(arrivals.begin(), arrivals.begin() + count, arrivals.end());
    for (std::int64_t rank = 0; rank < count; ++rank) drawn.push_back(arrivals[rank].second);
  }
  for (const std::int32_t index : drawn) taken[index] = false;
}

Shuffle::Shuffle(std::int64_t size, Random random) : size_(size) {
  while ((std::uint64_t{1} << bits_) < size_) ++bits_;
  for (std::uint64_t& key : keys_) key = random.next();
}

// Each round is a bijection on numbers of bits_ bits. Cycle walking, or repeating until the result is in range,
// restricts it to a bijection on [0, size).
std::int64_t Shuffle::operator()(std::int64_t index) const {
  const std::uint64_t mask = (std::uint64_t{1} << bits_) - 1;
  auto position = static_cast<std::uint64_t>(index);
  do {
    for (const std::uint64_t key : keys_) {
      position = ((position + (key >> 32U)) * (key | 1U)) & mask;
      position ^= position >> ((bits_ + 1) / 2);
    }
  } while (position >= size_);
  return static_cast<std::int64_t>(position);
}

}  // namespace parlearn::detail
