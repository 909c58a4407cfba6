#include "recommenders/blend/item_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "events/times.hpp"

namespace parlearn::detail {
namespace {

// A history's total weight is capped at this many occurrences, so that one bot cannot set the trends. Not tuned.
constexpr float kMaxTrendWeight = 2000;

float trend_weight(const TimeAxis& axis, double age, double half_life) {
  return static_cast<float>(std::exp2(-std::clamp(age / (axis.span * half_life), 0.0, Decay::kMaxHalvings)));
}

bool has_trends(const TimeAxis& axis) { return has_times(axis.kind) && axis.span > 0; }

std::vector<std::int32_t> items_by_column(const Matrix& sums, std::int64_t column) {
  std::vector<std::int32_t> order(sums.rows());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::int32_t left, std::int32_t right) {
    return sums.row(left)[column] > sums.row(right)[column];
  });
  return order;
}

}  // namespace

void ItemCounts::add(const History& history, float sign, std::vector<std::uint8_t>& marks) {
  const auto size = static_cast<float>(history.size());
  const float user_weight = sign * std::min(1.0F, kMaxTrendWeight / (size + 1));
  for (std::int64_t place = 0; place < history.size(); ++place) {
    if (!history.is_like(place)) continue;
    std::uint8_t& n_earlier_likes = marks[history.items[place]];
    float* row = sums.row(history.items[place]);
    const auto count = [&](std::size_t column, float amount) { row[column] = std::max(row[column] + amount, 0.0F); };
    if (n_earlier_likes == 0) count(kLogValues, sign * log_value(history.value(place)));
    if (n_earlier_likes < 2) count(n_earlier_likes++ == 0 ? kUsers : kRepeats, sign);
    if (has_trends(axis)) {
      for (std::size_t trend = 0; trend < kTrendHalfLives.size(); ++trend) {
        count(kTrends + trend,
              user_weight * trend_weight(axis, axis.now - history.times[place], kTrendHalfLives[trend]));
      }
    } else if (axis.kind != TimeKind::kNone) {
      // With only an order, an item that comes late in histories is likely to be a recent one.
      const float steps = size - 1 - static_cast<float>(place);
      count(kTrends, steps == 0 ? user_weight : 0);
      count(kTrends + 1, user_weight * std::exp2(-std::min(steps / 2, 40.0F)));
      count(kTrends + 2, user_weight * (size - steps) / size);
      count(kTrends + 3, place == 0 ? user_weight : 0);
    }
  }
  for (const std::int32_t item : history.items) marks[item] = 0;
}

ItemCounts ItemCounts::advanced(std::int32_t n_items, double now) const {
  ItemCounts later(n_items, axis);
  later.axis.now = now;
  std::copy_n(sums.row(0), sums.rows() * sums.stride(), later.sums.row(0));
  for (std::size_t trend = 0; has_trends(axis) && trend < kTrendHalfLives.size(); ++trend) {
    const float decay = trend_weight(axis, now - axis.now, kTrendHalfLives[trend]);
    for (std::int64_t item = 0; item < sums.rows(); ++item) later.sums.row(item)[kTrends + trend] *= decay;
  }
  return later;
}

ItemCounts count_items(const Timeline& log, std::int32_t n_items, const TimeAxis& axis, Run& run) {
  // A few parts, whose number depends on the data alone, are summed in order.
  const std::vector<std::int32_t> cuts = balanced_user_cuts(log, std::max<std::int64_t>(1 << 18, log.size() / 8));
  std::vector<ItemCounts> parts(cuts.size() - 1);
  run.for_each(static_cast<std::int64_t>(parts.size()), [&](std::int64_t part, int thread) {
    parts[part] = ItemCounts(n_items, axis);
    std::vector<std::uint8_t> marks(n_items);
    for (std::int32_t user = cuts[part]; user < cuts[part + 1] && !run.stopping(thread); ++user) {
      parts[part].add(history_in(log, user), 1, marks);
    }
  });
  ItemCounts total(n_items, axis);
  float* sums = total.sums.row(0);
  for (const ItemCounts& part : parts) {
    std::transform(sums, total.sums.row(n_items), part.sums.row(0), sums, std::plus<>());
  }
  return total;
}

ItemFeatures::ItemFeatures(const ItemCounts& counts)
    : rows(counts.sums.rows(), ItemCounts::kColumns), popular(items_by_column(counts.sums, ItemCounts::kUsers)) {
  if (has_trends(counts.axis)) trending = items_by_column(counts.sums, ItemCounts::kTrends + 1);
  std::array<double, ItemCounts::kColumns> totals{};
  double n_liked = 0;
  for (std::int64_t item = 0; item < rows.rows(); ++item) {
    for (std::size_t column = 0; column < totals.size(); ++column) totals[column] += counts.sums.row(item)[column];
    n_liked += counts.sums.row(item)[ItemCounts::kUsers] > 0 ? 1 : 0;
  }
  const double n_likes = std::max(totals[ItemCounts::kUsers], 1.0);
  mean_log_value = static_cast<float>(totals[ItemCounts::kLogValues] / n_likes);
  const auto repeat_share = static_cast<float>(totals[ItemCounts::kRepeats] / n_likes);
  constexpr float kPriorUsers = 5;  // the pseudo-count that shrinks an item's means towards the global ones
  for (std::int64_t item = 0; item < rows.rows(); ++item) {
    const float* sums = counts.sums.row(item);
    float* row = rows.row(item);
    const float users = sums[ItemCounts::kUsers];
    row[ItemCounts::kUsers] = std::log(users + 0.5F);
    row[ItemCounts::kRepeats] =
        std::sqrt((sums[ItemCounts::kRepeats] + (kPriorUsers * repeat_share)) / (users + kPriorUsers));
    // Equal values must give exactly 0, and not their sum's rounding.
    row[ItemCounts::kLogValues] =
        std::round(256 * (sums[ItemCounts::kLogValues] - (users * mean_log_value)) / (users + kPriorUsers)) / 256;
    for (std::size_t column = ItemCounts::kTrends; column < totals.size() && totals[column] > 0; ++column) {
      // As a multiple of the mean item's, so that a quiet week looks like a busy one.
      row[column] = std::log(0.05F + static_cast<float>(sums[column] * n_liked / totals[column]));
    }
  }
}

}  // namespace parlearn::detail
