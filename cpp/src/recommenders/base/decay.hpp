#pragma once
// Exponential time decay: turns a half-life and a timeline into event weights. Functions that take a Run are
// collective.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/half_life.hpp"
#include "recommenders/base/timeline.hpp"

namespace parlearn::detail {

/// The scale of a log's times. An age is a difference of times or, for a log with only an order, the number of the
/// user's later occurrences.
struct TimeAxis {
  TimeKind kind = TimeKind::kNone;
  double now = 0;               ///< The latest time that is not an outlier.
  double span = 0;              ///< From the earliest such time to `now`. For an order, a typical history's length.
  double ticks_per_second = 0;  ///< 0 if the unit is unknown.
};

TimeAxis time_axis_of(const std::optional<Timeline>& timeline, Run& run);

/// The half-life that is this share of the axis' span, to two digits, and a duration where the unit is known.
/// None for a share above 1, and for an axis with no span. It is what a search for "auto" tries.
HalfLife half_life_at(double share, const TimeAxis& axis);

/// Throws OptionError on "auto", for a model that does not search for its half-life.
void refuse_auto(const HalfLife& half_life);

/// A half-life on one axis.
class Decay {
 public:
  /// Weights stop falling at 2^-40, so that no like rounds to 0, and a product of three is not subnormal.
  static constexpr double kMaxHalvings = 40;

  Decay() = default;
  /// Throws OptionError on "auto", and on a half-life that means nothing on this axis.
  Decay(const HalfLife& half_life, const TimeAxis& axis);

  [[nodiscard]] bool is_none() const { return rate_ == 0; }
  [[nodiscard]] float at_age(double age) const {
    return is_none() ? 1 : static_cast<float>(std::exp2(-std::clamp(age * rate_, 0.0, kMaxHalvings)));
  }
  /// The weight of the occurrence at `place`, which is in the user's row.
  [[nodiscard]] float at(const Timeline& timeline, std::int32_t user, std::int64_t place) const {
    return at_age(timeline.times.empty() ? static_cast<double>(timeline.offsets[user + 1] - 1 - place)
                                         : now_ - timeline.times[place]);
  }

 private:
  double rate_ = 0;  // halvings for a unit of age
  double now_ = 0;
};

/// For each event, the decay weight of its pair's latest occurrence. An occurrence at or below 0, such as a returned
/// purchase, does not renew a like. All are 1 with no decay. Not collective.
Buffer<float> pair_weights(const Csr& events, const std::optional<Timeline>& timeline, const Decay& decay, Run& run);

/// Each item's sum of those weights, from now, over its likes on all ranks.
std::vector<double> decayed_likes(const Csr& events, const std::optional<Timeline>& timeline, const Decay& decay,
                                  Run& run);

}  // namespace parlearn::detail
