#include "distance/frame.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMedianRows = 15;
constexpr int kUsualExponent = 20;
constexpr double kLargestValue = 0x1p42;  // 2^31 squares of it stay below kLargestNorm

}  // namespace

kernels::DenseRows dense_rows(const FeatureMatrix& matrix, bool unit) {
  if (const auto* floats = std::get_if<MatrixView<const float>>(&matrix.view())) {
    return {floats->data(), nullptr, floats->stride(), floats->cols(), unit};
  }
  const auto& doubles = std::get<MatrixView<const double>>(matrix.view());
  return {nullptr, doubles.data(), doubles.stride(), doubles.cols(), unit};
}

Frame::Frame(const kernels::DenseRows& rows, std::int64_t n_rows) : origin_(rows.cols) {
  const std::int64_t count = std::min(kMedianRows, n_rows);
  std::vector<std::int32_t> ids(count);
  for (std::int64_t at = 0; at < count; ++at) ids[at] = static_cast<std::int32_t>(((2 * at) + 1) * n_rows / count / 2);
  const kernels::RowList list{ids.data(), 0, count};
  std::vector<double> sample(count * rows.cols);
  kernels::active().distance->widen_rows(rows, list, sample.data());
  std::vector<double> column(count);
  for (std::int64_t col = 0; count > 0 && col < rows.cols; ++col) {
    for (std::int64_t at = 0; at < count; ++at) column[at] = sample[(at * rows.cols) + col];
    std::nth_element(column.begin(), column.begin() + (count / 2), column.end());
    origin_[col] = column[count / 2];
  }
  narrow_origin_.assign(origin_.begin(), origin_.end());
  if (!std::equal(origin_.begin(), origin_.end(), narrow_origin_.begin())) narrow_origin_.clear();
  scale_for(rows, reach(rows, list));

  // In roundings of N_x + N_y: 4 from the shift, cols from the norms, 2 cols from the product, and 12 to spare.
  // The slack is twice the error, since half of it is taken off in advance.
  const double error = ((3.0 * static_cast<double>(rows.cols)) + 16) * 0x1p-24;
  relative_slack_ = static_cast<float>(error < 0.5 ? 2 * error / (1 - error) : 4);
}

bool Frame::cover(const kernels::DenseRows& rows, const kernels::RowList& list) {
  const double furthest = reach(rows, list);
  if (furthest * scale_ <= kLargestValue) return false;
  scale_for(rows, furthest);
  return true;
}

double Frame::reach(const kernels::DenseRows& rows, const kernels::RowList& list) const {
  std::vector<double> row(rows.cols);
  std::vector<double> furthest(rows.cols);
  for (std::int64_t at = 0; at < list.count; ++at) {
    const kernels::RowList one{nullptr, list.ids != nullptr ? list.ids[at] : list.first + at, 1};
    kernels::active().distance->widen_rows(rows, one, row.data());
    for (std::int64_t col = 0; col < rows.cols; ++col) {
      furthest[col] = std::max(furthest[col], std::abs(row[col] - origin_[col]));
    }
  }
  return *std::max_element(furthest.begin(), furthest.end());
}

void Frame::scale_for(const kernels::DenseRows& rows, double reach) {
  scale_ = reach > 0 ? std::ldexp(1.0, std::clamp(kUsualExponent - std::ilogb(reach), -100, 100)) : 1;
  // Values below 2^-126 may be flushed to zero, before the scaling or after. Unit rows are rounded in float64.
  const double lost = std::max(0x1p-60, (rows.unit ? 0x1p-38 : 0x1p-110) * scale_);
  least_slack_ = static_cast<float>(static_cast<double>(rows.cols) * lost * lost);
}

}  // namespace parlearn::detail
