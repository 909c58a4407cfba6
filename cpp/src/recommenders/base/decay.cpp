#include "recommenders/base/decay.hpp"

#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

#include "ranks/ranks.hpp"
#include "recommenders/base/temporal_validation.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kAxisSample = 1 << 14;

// Numbers are taken for times since 1970 if, in one of the usual units, they fall between 1989 and 2065.
double epoch_ticks_per_second(double time) {
  for (const double ticks : {1.0, 1e3, 1e6, 1e9}) {
    if (time >= 6e8 * ticks && time < 3e9 * ticks) return ticks;
  }
  return 0;
}

double round_to_two_digits(double number) {
  const double exponent = std::floor(std::log10(number)) - 1;
  const double scale = std::pow(10, std::abs(exponent));
  return exponent < 0 ? std::round(number * scale) / scale : std::round(number / scale) * scale;
}

}  // namespace

TimeAxis time_axis_of(const std::optional<Timeline>& timeline, Run& run) {
  if (!timeline) return {};
  Ranks& ranks = run.ranks();
  if (timeline->kind == TimeKind::kOrder) {
    std::int64_t n_users = 0;
    for (std::int32_t user = 0; user < timeline->rows(); ++user) {
      n_users += timeline->offsets[user + 1] > timeline->offsets[user] ? 1 : 0;
    }
    const auto size = static_cast<double>(ranks.sum(timeline->size()));
    return {TimeKind::kOrder, 0, size / static_cast<double>(std::max<std::int64_t>(1, ranks.sum(n_users))), 0};
  }
  const std::vector<double> sample = sample_of_times(*timeline, ranks, kAxisSample);
  if (sample.empty()) return {timeline->kind};

  // A placeholder such as the year 9999 would give every real event a huge age. So a time is an outlier if its distance
  // from the middle 98% of the times exceeds their range.
  const std::size_t tail = std::min((sample.size() + 99) / 100, (sample.size() - 1) / 8);
  const double low = sample[tail];
  const double high = sample[sample.size() - 1 - tail];
  const double max_distance = high > low ? high - low : std::numeric_limits<double>::infinity();
  double first = low;
  double last = high;
  for (const double time : timeline->times) {
    if (time < first && time >= low - max_distance) first = time;
    if (time > last && time <= high + max_distance) last = time;
  }
  first = -ranks.max(-first);
  last = ranks.max(last);
  return {timeline->kind, last, last - first, timeline->kind == TimeKind::kDates ? 1 : epoch_ticks_per_second(high)};
}

HalfLife half_life_at(double share, const TimeAxis& axis) {
  const double length = share * axis.span;
  const bool is_usable = length > 1e-300 && length < 1e300;
  if (share > 1 || !is_usable) return {};
  if (axis.ticks_per_second == 0) return round_to_two_digits(length);
  const double seconds = length / axis.ticks_per_second;
  for (const double unit : {86400.0, 3600.0, 60.0}) {
    if (seconds >= unit) return std::chrono::duration<double>(round_to_two_digits(seconds / unit) * unit);
  }
  return std::chrono::duration<double>(round_to_two_digits(seconds));
}

void refuse_auto(const HalfLife& half_life) {
  if (!half_life.is_auto()) return;
  throw OptionError("this model does not choose its own " + option("half_life") + "; give one, such as '90d'");
}

Decay::Decay(const HalfLife& half_life, const TimeAxis& axis) : now_(axis.now) {
  if (half_life.is_none()) return;
  refuse_auto(half_life);
  if (axis.kind == TimeKind::kNone) {
    throw OptionError(option("half_life") + " needs events with times, or with an order, and these have neither");
  }
  const bool is_duration = half_life.kind() == HalfLife::Kind::kDuration;
  if (is_duration && axis.ticks_per_second == 0) {
    throw OptionError(option("half_life") + " is the duration " + half_life.text() + ", but " +
                      (axis.kind == TimeKind::kOrder
                           ? "the events have only an order; give a number of events"
                           : "the times are neither dates nor counted from 1970; give a number in their own unit"));
  }
  rate_ = 1 / (half_life.length() * (is_duration ? axis.ticks_per_second : 1));
}

Buffer<float> pair_weights(const Csr& events, const std::optional<Timeline>& timeline, const Decay& decay, Run& run) {
  Buffer<float> weights(events.size());
  for_each_row(events, run, [&](std::int32_t user) {
    const std::int32_t* begin = events.indices.data() + events.offsets[user];
    const std::int32_t* end = begin + events.row_size(user);
    float* row = weights.data() + events.offsets[user];
    if (decay.is_none() || !timeline) return std::fill(row, row + (end - begin), 1.0F);
    for (std::int64_t place = timeline->offsets[user + 1] - 1; place >= timeline->offsets[user]; --place) {
      const std::int32_t* pair = std::lower_bound(begin, end, timeline->items[place]);
      if (pair == end || *pair != timeline->items[place] || row[pair - begin] > 0) continue;
      if (timeline->value(place) <= 0 && events.values[pair - events.indices.data()] > 0) continue;
      row[pair - begin] = decay.at(*timeline, user, place);
    }
    // A pair with no occurrence, which a caller's own data may have, counts as infinitely old.
    std::replace(row, row + (end - begin), 0.0F, decay.at_age(std::numeric_limits<double>::infinity()));
  });
  return weights;
}

std::vector<double> decayed_likes(const Csr& events, const std::optional<Timeline>& timeline, const Decay& decay,
                                  Run& run) {
  const Buffer<float> weights = pair_weights(events, timeline, decay, run);
  std::vector<double> totals(events.cols);
  for (std::int64_t place = 0; place < events.size(); ++place) {
    if (events.values[place] > 0) totals[events.indices[place]] += weights[place];
  }
  run.ranks().sum(totals.data(), events.cols);
  return totals;
}

}  // namespace parlearn::detail
