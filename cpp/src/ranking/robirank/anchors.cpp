#include "ranking/robirank/anchors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace parlearn::detail {

void weigh_anchors(Span<const float> values, Confidence confidence, float* weights) {
  const auto is_anchor = [](float value) { return value != 0; };
  const auto count = static_cast<double>(std::count_if(values.begin(), values.end(), is_anchor));
  if (count == 0 || std::all_of(values.begin(), values.end(), [&](float value) { return value == values[0]; })) {
    std::fill_n(weights, values.size(), count == 0 ? 0 : std::copysign(1.0F, values[0]));
    return;
  }
  double logarithms = 0;
  for (const float value : values) logarithms += is_anchor(value) ? std::log(std::abs(value)) : 0;
  const double unit = std::exp(logarithms / count);  // the geometric mean, which a heavy tail hardly moves
  double total = 0;
  for (std::int64_t at = 0; at < values.size(); ++at) {
    constexpr double kWidest = 1e30;  // keeps the ratio a normal float
    const double ratio = is_anchor(values[at]) ? std::clamp(std::abs(values[at]) / unit, 1 / kWidest, kWidest) : 0;
    weights[at] = strength(confidence, static_cast<float>(ratio));
    total += weights[at];
  }
  for (std::int64_t at = 0; at < values.size(); ++at) {
    weights[at] = std::copysign(static_cast<float>(weights[at] * count / total), values[at]);
  }
}

Csr anchors_of(const Csr& events, Confidence confidence, Run& run) {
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
  Csr anchors(events.rows, events.cols, offsets[events.rows]);
  anchors.offsets = std::move(offsets);
  each_row([&](std::int32_t row, Span<const float> values, std::vector<float>& weights) {
    weights.resize(values.size());
    weigh_anchors(values, confidence, weights.data());
    std::int64_t front = anchors.offsets[row];
    std::int64_t back = anchors.offsets[row + 1];
    for (std::int64_t at = 0; at < values.size(); ++at) {
      if (values[at] == 0) continue;
      const std::int64_t place = values[at] > 0 ? front++ : --back;
      anchors.indices[place] = events.indices[events.offsets[row] + at];
      anchors.values[place] = weights[at];
    }
  });
  return anchors;
}

}  // namespace parlearn::detail
