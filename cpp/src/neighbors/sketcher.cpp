#include "neighbors/sketcher.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/feature_rows.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr double kRounding = 0x1p-24;
// Clamping brings no two rows further apart, and keeps every norm below kLargestNorm.
constexpr float kLargestValue = 0x1p42F;

void clamp_row(float* row, std::int64_t cols, float& norm) {
  if (norm <= kLargestValue * kLargestValue / 2) return;
  double squares = 0;
  for (std::int64_t col = 0; col < cols; ++col) {
    row[col] = std::clamp(row[col], -kLargestValue, kLargestValue);
    squares += double{row[col]} * row[col];
  }
  norm = static_cast<float>(squares);
}

}  // namespace

DenseReader::Rows DenseReader::read(Span<const std::int32_t> ids, bool unit) {
  if (!std::holds_alternative<SparseView>(matrix_.view())) {
    return {dense_rows(matrix_, unit), {ids.data(), 0, ids.size()}};
  }
  const std::int64_t cols = matrix_.cols();
  filled_.assign(ids.size() * cols, 0);
  RowReader reader(matrix_);
  for (std::int64_t at = 0; at < ids.size(); ++at) {
    reader.for_each(ids[at], [&](std::int64_t col, double value) { filled_[(at * cols) + col] = value; });
  }
  return {{nullptr, filled_.data(), cols, cols, unit}, {nullptr, 0, ids.size()}};
}

Sketcher::Sketcher(const StoredPoints& points, Matrix basis)
    : metric_(points.metric),
      cols_(points.cols),
      frame_(dense_rows(points.view(), metric_ == NeighborMetric::kCosine), points.rows),
      basis_(std::move(basis)) {
  // The shift rounds once. Each projected value rounds `cols` more times, and so did its direction, once.
  const auto cols = static_cast<double>(cols_);
  error_ = (2 * kRounding) + (std::sqrt(basis_.cols()) * std::expm1((cols + 4) * kRounding));
  least_error_ = 4 * std::sqrt(frame_.slack(0) * cols);
  if (metric_ == NeighborMetric::kManhattan) error_ *= std::sqrt(cols);
}

Sketcher::Sketches Sketcher::sketch(const FeatureMatrix& matrix, Span<const std::int32_t> ids, Run& run) const {
  Sketches sketches{Matrix(ids.size(), width()), Buffer<float>(ids.size())};
  const std::int64_t grain = std::min(ids.size(), 6 * (1 + ((1 << 14) / cols_)));
  std::vector<Matrix> scratch(run.threads());
  run.for_ranges(ids.size(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    DenseReader reader(matrix);
    const auto [rows, list] = reader.read({ids.data() + begin, end - begin}, metric_ == NeighborMetric::kCosine);
    if (projects() && scratch[thread].rows() == 0) scratch[thread] = Matrix(grain, cols_);
    float* out = sketches.rows.row(begin);
    float* shifted = projects() ? scratch[thread].row(0) : out;
    const std::int64_t stride = padded(cols_);
    kernels::active().distance->shift_rows(rows, list, frame_.shift(), shifted, stride, &sketches.norms[begin]);
    for (std::int64_t at = 0; at < list.count; ++at)
      clamp_row(shifted + (at * stride), cols_, sketches.norms[begin + at]);
    if (!projects()) return;
    const std::int64_t across = basis_.stride();
    kernels::active().multiply(
        {shifted, stride, 1, basis_.row(0), across, out, across, list.count, across, cols_, false});
  });
  return sketches;
}

float Sketcher::limit(double key, float norm) const {
  constexpr float kLargest = std::numeric_limits<float>::max();
  if (key >= 1e100) return kLargest;
  const bool is_manhattan = metric_ == NeighborMetric::kManhattan;
  const double squared = metric_ == NeighborMetric::kCosine ? 2 * key : key;
  const double distance = frame_.scale() * (is_manhattan ? key : std::sqrt(squared));
  // The point is no longer than the query plus the distance.
  const double reach = distance + (2 * error_ * (distance + std::sqrt(norm))) + least_error_;
  // The frame's slack also covers the rounding of `norm`, of a box's key, and of a float64 key.
  const double bound = reach * (1 + frame_.relative_slack());
  return static_cast<float>(std::min<double>(is_manhattan ? bound : bound * bound, kLargest));
}

}  // namespace parlearn::detail
