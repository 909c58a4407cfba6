#include "cluster/quantized_centers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMinQuantizedCols = 8;
constexpr std::int64_t kMinQuantizedValues = 1024;
constexpr float kMaxQuantizedNorm = 32000;  // of a rounded row: its values fit 16 bits, and half a squared distance 31
constexpr float kMaxNormRatio = 2.5;        // the longest row, over the longest centre

}  // namespace

bool QuantizedCenters::set(const CenterList& list, std::int64_t cols, const Frame& frame) {
  using kernels::kTileRows;
  if (kernels::active().centers->nearest_two_rounded == nullptr) return false;
  if (cols < kMinQuantizedCols || cols > kernels::kMaxRoundedCols || cols * list.size() < kMinQuantizedValues)
    return false;
  float largest = 0;
  for (std::int64_t place = 0; place < list.size(); ++place) {
    const float* center = list.rows.row(place);
    largest = std::max(largest, std::inner_product(center, center + cols, center, 0.0F));
  }
  if (largest < 1 || largest >= kLargestNorm) return false;
  const float scale = kMaxQuantizedNorm / (kMaxNormRatio * std::sqrt(largest));
  const std::int64_t width = (cols + 1) / 2 * 2;
  starts_.assign(list.starts.size(), std::numeric_limits<std::int32_t>::min());
  values_.assign(starts_.size() * width, 0);
  for (std::int64_t place = 0; place < list.size(); ++place) {
    std::int16_t* pairs = &values_[(place / kTileRows * kTileRows * width) + (place % kTileRows * 2)];
    std::int32_t norm = 0;
    for (std::int64_t col = 0; col < cols; ++col) {
      const auto value = static_cast<std::int16_t>(std::lround(list.rows.row(place)[col] * scale));
      pairs[(col / 2 * 2 * kTileRows) + (col % 2)] = value;
      norm += value * value;
    }
    starts_[place] = -(norm / 2);
  }
  // Rounding moves each value of the row and of the centre by a half. Float32 adds under 0.01 to that, under 0.1 to
  // the distance, and whatever it flushed to zero.
  const float error = (1.02F * std::sqrt(static_cast<float>(cols))) + 0.1F + (2 * std::sqrt(frame.slack(0)) * scale);
  view_ = {values_.data(), starts_.data(), list.size(), scale, kMaxNormRatio * kMaxNormRatio * largest, error};
  return true;
}

}  // namespace parlearn::detail
