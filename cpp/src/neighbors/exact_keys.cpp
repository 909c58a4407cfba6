#include "neighbors/exact_keys.hpp"

#include <algorithm>
#include <cmath>

#include "core/feature_rows.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/neighbors_api.hpp"

namespace parlearn::detail {
namespace {

double length_of(const double* values, std::int64_t cols) {
  return std::sqrt(kernels::active().neighbors->dot_doubles(values, values, cols, values));
}

}  // namespace

Buffer<double> cosine_lengths(const StoredPoints& points, Run& run) {
  if (points.metric != NeighborMetric::kCosine) return {};
  Buffer<double> lengths(points.rows);
  const FeatureMatrix matrix = points.view();
  run.for_ranges(points.rows, feature_grain(matrix), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<double> values(points.cols);
    for (std::int64_t row = begin; row < end; ++row) {
      kernels::active().distance->widen_rows(dense_rows(matrix), {nullptr, row, 1}, values.data());
      lengths[row] = length_of(values.data(), points.cols);
    }
  });
  return lengths;
}

ExactKeys::ExactKeys(const StoredPoints& points, const Buffer<double>& lengths, const FeatureMatrix& queries)
    : points_(points),
      lengths_(lengths),
      reader_(queries),
      values_(points.cols),
      unit_query_(lengths.empty() ? 0 : points.cols),
      unit_point_(unit_query_.size()) {}

void ExactKeys::set_query(std::int32_t query) {
  if (query == query_) return;
  query_ = query;
  const auto [rows, list] = reader_.read({&query_, 1}, false);
  kernels::active().distance->widen_rows(rows, list, values_.data());
  if (points_.metric == NeighborMetric::kCosine) length_ = length_of(values_.data(), points_.cols);
}

double ExactKeys::key_to(std::int32_t row, std::int32_t next) {
  const kernels::NeighborKernels& kernels = *kernels::active().neighbors;
  const std::int64_t cols = points_.cols;
  const auto apply = [&](auto to_floats, auto to_doubles) {
    return points_.floats.empty()
               ? to_doubles(values_.data(), &points_.doubles[row * cols], cols, &points_.doubles[next * cols])
               : to_floats(values_.data(), &points_.floats[row * cols], cols, &points_.floats[next * cols]);
  };
  if (points_.metric == NeighborMetric::kCosine) return cosine_key(apply(kernels.dot_floats, kernels.dot_doubles), row);
  const kernels::NormKernels& norm = norm_kernels(points_.metric);
  return apply(norm.key_to_floats, norm.key_to_doubles);
}

double ExactKeys::cosine_key(double dot, std::int32_t row) {
  if (length_ == 0 || lengths_[row] == 0) return 1;
  const double key = 1 - (dot / length_ / lengths_[row]);
  if (key > 0x1p-10) return std::min(key, 2.0);
  // That cancels at small angles, unlike half the squared distance between the unit vectors.
  const std::int64_t cols = points_.cols;
  const double query_scale = 1 / length_;
  const double point_scale = 1 / lengths_[row];
  double* point = unit_point_.data();
  kernels::active().distance->widen_rows(dense_rows(points_.view()), {nullptr, row, 1}, point);
  for (std::int64_t col = 0; col < cols; ++col) {
    unit_query_[col] = values_[col] * query_scale;
    point[col] *= point_scale;
  }
  return kernels::active().neighbors->squared.key_to_doubles(unit_query_.data(), point, cols, point) / 2;
}

}  // namespace parlearn::detail
