#include "recommenders/robirank/targets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "ranks/ranks.hpp"
#include "recommenders/implicit_feedback/recency.hpp"

namespace parlearn::detail {

void weigh_targets(Span<const float> values, Span<const float> recency, Confidence confidence, float* weights) {
  const auto is_target = [](float value) { return value != 0; };
  const auto count = static_cast<double>(std::count_if(values.begin(), values.end(), is_target));
  const auto is_first = [&](float value) { return value == values[0]; };
  if (count == 0 || (recency.empty() && std::all_of(values.begin(), values.end(), is_first))) {
    std::fill_n(weights, values.size(), count == 0 ? 0 : std::copysign(1.0F, values[0]));
    return;
  }
  double logarithms = 0;
  for (const float value : values) logarithms += is_target(value) ? std::log(std::abs(value)) : 0;
  const double unit = std::exp(logarithms / count);  // the geometric mean, which a heavy tail hardly moves
  double total = 0;
  for (std::int64_t at = 0; at < values.size(); ++at) {
    constexpr double kMaxRatio = 1e30;  // keeps the ratio a normal float
    const double ratio = is_target(values[at]) ? std::clamp(std::abs(values[at]) / unit, 1 / kMaxRatio, kMaxRatio) : 0;
    weights[at] = strength(confidence, static_cast<float>(ratio)) * (recency.empty() ? 1 : recency[at]);
    total += weights[at];
  }
  for (std::int64_t at = 0; at < values.size(); ++at) {
    weights[at] = std::copysign(static_cast<float>(weights[at] * count / total), values[at]);
  }
}

std::vector<float> user_scales_of(const Csr& events, Span<const float> recency, Run& run) {
  constexpr double kMinScale = 1e-6;  // whose square, times a gradient's, is still a normal float
  if (!run.ranks().any(!recency.empty())) return {};
  const double mean = mean_recency(recency, run);
  std::vector<float> scales(events.rows, 1);
  for_each_row(events, run, [&](std::int32_t user) {
    if (events.row_size(user) == 0) return;
    const double total =
        std::accumulate(recency.begin() + events.offsets[user], recency.begin() + events.offsets[user + 1], 0.0);
    scales[user] = static_cast<float>(std::max(kMinScale, total / static_cast<double>(events.row_size(user)) / mean));
  });
  return scales;
}

Csr targets_of(const Csr& events, Span<const float> recency, Span<const float> user_scales, Confidence confidence,
               Run& run) {
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, 1 << 16);
  const auto each_row = [&](const auto& visit) {
    run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
      std::vector<float> weights;
      for (std::int32_t row = cuts[part]; row < cuts[part + 1]; ++row) {
        visit(row, Span<const float>(events.values.data() + events.offsets[row], events.row_size(row)), weights);
      }
    });
  };
  Buffer<std::int64_t> offsets(std::int64_t{events.rows} + 1);
  each_row([&](std::int32_t row, Span<const float> values, std::vector<float>& /*weights*/) {
    offsets[row + 1] = std::count_if(values.begin(), values.end(), [](float value) { return value != 0; });
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Csr targets(events.rows, events.cols, offsets[events.rows]);
  targets.offsets = std::move(offsets);
  each_row([&](std::int32_t row, Span<const float> values, std::vector<float>& weights) {
    weights.resize(values.size());
    weigh_targets(values, recency.empty() ? recency : Span(recency.data() + events.offsets[row], values.size()),
                  confidence, weights.data());
    std::int64_t front = targets.offsets[row];
    std::int64_t back = targets.offsets[row + 1];
    for (std::int64_t at = 0; at < values.size(); ++at) {
      if (values[at] == 0) continue;
      const std::int64_t place = values[at] > 0 ? front++ : --back;
      targets.indices[place] = events.indices[events.offsets[row] + at];
      targets.values[place] = user_scales.empty() ? weights[at] : weights[at] * user_scales[row];
    }
  });
  return targets;
}

}  // namespace parlearn::detail
