#include "recommenders/codecs/trend_codec.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace parlearn::detail {
namespace {

constexpr const char* kTrendKey = "trend.half_life";

}  // namespace

void add_trend(ContainerWriter& file, const std::optional<Trend>& trend) {
  if (!trend) return;
  file.add_metadata(kTrendKey, trend->half_life.text());
  if (!trend->shares.empty()) file.add_buffer("items.trend", trend->shares);
}

std::optional<Trend> read_trend(const ContainerReader& file, std::int32_t n_items) {
  if (!file.has_metadata(kTrendKey)) return std::nullopt;
  Trend trend;
  try {
    trend.half_life = file.metadata(kTrendKey);
  } catch (const std::invalid_argument&) {
    file.refuse("trend.half_life is malformed");
  }
  if (trend.half_life.is_auto()) file.refuse("trend.half_life was not chosen");
  if (trend.half_life.is_none()) return trend;
  trend.shares = file.buffer<float>("items.trend", n_items);
  if (!std::all_of(trend.shares.begin(), trend.shares.end(),
                   [](float share) { return !std::signbit(share) && share <= 1; })) {
    file.refuse("items.trend is out of range");
  }
  return trend;
}

}  // namespace parlearn::detail
