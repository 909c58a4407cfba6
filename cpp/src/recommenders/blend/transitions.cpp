#include "recommenders/blend/transitions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMaxDistance = 8;
constexpr std::int64_t kKeptTransitions = 100;

// A like's place in the log, and how many of the user's occurrences lie within kMaxDistance on each side.
struct LikePosition {
  std::int64_t place : 48;
  std::int64_t before : 8;
  std::int64_t after : 8;
};

struct OccurrencesByItem {
  OccurrencesByItem(const Timeline& log, std::int32_t n_items, Run& run) : offsets(std::int64_t{n_items} + 1) {
    for (std::int64_t place = 0; place < log.size(); ++place) offsets[log.items[place] + 1] += log.value(place) > 0;
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    positions = Buffer<LikePosition>(offsets.back());
    std::vector<std::int64_t> cursors = offsets;
    for (std::int32_t user = 0; user < log.rows(); ++user) {
      if (user % 4096 == 0) run.check_interrupt();
      const std::int64_t begin = log.offsets[user];
      const std::int64_t end = log.offsets[user + 1];
      for (std::int64_t place = begin; place < end; ++place) {
        if (log.value(place) <= 0) continue;
        positions[cursors[log.items[place]]++] = {place, std::min(kMaxDistance, place - begin),
                                                  std::min(kMaxDistance, end - 1 - place)};
      }
    }
  }

  std::vector<std::int64_t> offsets;
  Buffer<LikePosition> positions;
};

struct TransitionRow {
  std::vector<float> sums;
  std::vector<std::int32_t> touched;
  TopK best;
};

}  // namespace

Transitions count_transitions(const Timeline& log, std::int32_t n_items, Span<const float> weights, Run& run) {
  const OccurrencesByItem index(log, n_items, run);
  const auto weight = [&](std::int64_t place) { return weights.empty() ? 1 : weights[place]; };
  std::vector<std::int32_t> cuts{0};
  for (std::int32_t item = 1; item <= n_items; ++item) {
    if (item == n_items || index.offsets[item] - index.offsets[cuts.back()] > (1 << 14)) cuts.push_back(item);
  }
  std::vector<float> source_scales(n_items);
  std::vector<float> target_scales(n_items);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int /*thread*/) {
    for (std::int32_t item = cuts[task]; item < cuts[task + 1]; ++item) {
      double likes = 1;
      for (auto at = index.offsets[item]; at < index.offsets[item + 1]; ++at)
        likes += weight(index.positions[at].place);
      source_scales[item] = static_cast<float>(std::pow(likes, -0.7));
      target_scales[item] = static_cast<float>(std::pow(likes, -0.5));
    }
  });

  std::vector<TransitionRow> rows(run.threads());
  const auto table = [&](std::int64_t direction) {
    return collect_rows(n_items, cuts, run, [&](std::int32_t item, int thread) -> const std::vector<ScoredId>& {
      TransitionRow& row = rows[thread];
      row.sums.resize(n_items);
      for (std::int64_t at = index.offsets[item]; at < index.offsets[item + 1]; ++at) {
        const LikePosition position = index.positions[at];
        for (std::int64_t steps = 1; steps <= (direction > 0 ? position.after : position.before); ++steps) {
          const std::int64_t place = position.place + (direction * steps);
          const std::int32_t other = log.items[place];
          if (other == item || log.value(place) <= 0) continue;
          if (row.sums[other] == 0) row.touched.push_back(other);
          row.sums[other] += weight(position.place) / static_cast<float>(steps);
        }
      }
      row.best.reset(kKeptTransitions, TopK::kPositive);
      for (const std::int32_t other : row.touched) {
        row.best.offer(other, std::exchange(row.sums[other], 0) * source_scales[item] * target_scales[other]);
      }
      row.touched.clear();
      return row.best.by_id();
    });
  };
  return {table(1), table(-1)};
}

}  // namespace parlearn::detail
