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
  // A float64 key that is not recomputed may have cancelled ten bits.
  sum_error_ = std::exp((cols + 8) * (kRounding + 0x1p-40));
  key_error_ = std::exp((8 * kRounding) + ((cols + 8) * 0x1p-40));
  least_error_ = 4 * std::sqrt(frame_.slack(0) * cols);
  if (metric_ == NeighborMetric::kManhattan) error_ *= std::sqrt(cols);
}

void Sketcher::shift(const FeatureMatrix& matrix, Span<const std::int32_t> ids, float* out, float* norms) const {
  DenseReader reader(matrix);
  const auto [rows, list] = reader.read(ids, metric_ == NeighborMetric::kCosine);
  kernels::active().distance->shift_rows(rows, list, frame_.shift(), out, padded(cols_), norms);
  for (std::int64_t at = 0; at < ids.size(); ++at) clamp_row(out + (at * padded(cols_)), cols_, norms[at]);
}

void Sketcher::sketch(const FeatureMatrix& matrix, Span<const std::int32_t> ids, float* out, float* norms,
                      Run& run) const {
  // Large tasks keep two threads from waiting for the same new huge page.
  const std::int64_t grain = std::min(ids.size(), 6 * (1 + ((projects() ? 1 << 14 : 1 << 17) / padded(cols_))));
  const std::int64_t stride = padded(width());
  std::vector<Matrix> scratch(run.threads());
  run.for_ranges(ids.size(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    const Span<const std::int32_t> some(ids.data() + begin, end - begin);
    float* first = out + (begin * stride);
    if (!projects()) return shift(matrix, some, first, norms + begin);
    Matrix& shifted = scratch[thread];
    if (shifted.rows() == 0) shifted = Matrix(grain, cols_);
    shift(matrix, some, shifted.row(0), norms + begin);
    kernels::active().multiply(
        {shifted.row(0), shifted.stride(), 1, basis_.row(0), stride, first, stride, some.size(), stride, cols_, false});
  });
}

Sketcher::Sketches Sketcher::sketch(const FeatureMatrix& matrix, Span<const std::int32_t> ids, Run& run) const {
  Sketches sketches{Matrix(ids.size(), width()), Buffer<float>(ids.size())};
  sketch(matrix, ids, sketches.rows.row(0), sketches.norms.data(), run);
  return sketches;
}

float Sketcher::limit(double key, float norm, double margin) const {
  constexpr float kLargest = std::numeric_limits<float>::max();
  if (key >= 1e100) return kLargest;
  const bool by_differences = uses_differences(metric_);
  const double squared = metric_ == NeighborMetric::kCosine ? 2 * key : key;
  const double distance = frame_.scale() * (by_differences ? key : std::sqrt(squared));
  // The point is no longer than the query plus the distance.
  const double reach = distance + (2 * error_ * (distance + std::sqrt(norm * sum_error_))) + least_error_;
  return static_cast<float>(std::min<double>((by_differences ? reach : reach * reach) * margin, kLargest));
}

}  // namespace parlearn::detail
