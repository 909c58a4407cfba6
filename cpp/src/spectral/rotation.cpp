#include "spectral/rotation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/partial_sums.hpp"
#include "linalg/orthogonal/gram_schmidt.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr int kMaxRotations = 30;

double dot(const double* a, const double* b, std::int64_t size) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t at = 0; at < size; ++at) sum += a[at] * b[at];
  return sum;
}

void add_scaled(double* to, double weight, const double* from, std::int64_t size) {
  for (std::int64_t at = 0; at < size; ++at) to[at] += weight * from[at];
}

template <class Visit>
void for_each_row(const Coordinates& points, std::int64_t cost, Run& run, const Visit& visit) {
  run.for_ranges(points.rows, points.grain(cost), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) visit(row);
  });
}

// Makes a row a unit vector orthogonal to those before it. If they span it, a random direction takes its place.
void orthonormalize(Coordinates& basis, std::int64_t index) {
  constexpr double kMinSquaredNorm = 1e-20;
  double* row = basis.row(index);
  Random random(0, Stream::kSpectral, index);
  scale_to_unit(row, basis.cols);
  while (!(orthogonal::remove_earlier_rows({basis.row(0), basis.rows, basis.cols}, index) > kMinSquaredNorm)) {
    std::generate_n(row, basis.cols, [&] { return random.normal(); });
  }
  scale_to_unit(row, basis.cols);
}

// U V' for a square matrix U S V'. V comes from the Gram matrix, and U from the images of its columns.
Coordinates polar_factor(const Coordinates& matrix, Run& run) {
  const std::int64_t size = matrix.cols;
  Coordinates right(size, size);
  for_each_row(right, size, run, [&](std::int64_t row) {
    for (std::int64_t at = 0; at < size; ++at) add_scaled(right.row(row), matrix.row(at)[row], matrix.row(at), size);
  });
  const std::vector<double> squares = diagonalize({right.row(0), size, size}, run);
  std::vector<std::int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) { return squares[a] > squares[b]; });
  Coordinates left(size, size);
  Coordinates rotation(size, size);
  for (std::int64_t rank = 0; rank < size; ++rank) {
    const double* direction = right.row(order[rank]);
    for (std::int64_t at = 0; at < size; ++at) left.row(rank)[at] = dot(matrix.row(at), direction, size);
    orthonormalize(left, rank);
    for (std::int64_t at = 0; at < size; ++at) add_scaled(rotation.row(at), left.row(rank)[at], direction, size);
    run.check_interrupt();
  }
  return rotation;
}

std::vector<std::int32_t> nearest_axes(const Coordinates& points, const Coordinates& axes, bool either_way, Run& run) {
  std::vector<std::int32_t> labels(points.rows);
  for_each_row(points, axes.rows, run, [&](std::int64_t row) {
    double best = -HUGE_VAL;
    for (std::int32_t axis = 0; axis < axes.rows; ++axis) {
      const double along = dot(points.row(row), axes.row(axis), points.cols);
      const double score = either_way ? std::abs(along) : along;
      if (score > best) labels[row] = axis;
      best = std::max(best, score);
    }
  });
  return labels;
}

// For each label, the sum of term(value) over its rows.
template <class Label, class Term>
Coordinates sum_rows(const Coordinates& points, std::int64_t n_labels, const Label& label, const Term& term, Run& run) {
  Coordinates total(n_labels, points.cols);
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
    StopPoll poll(run, thread);
    for (std::int64_t row = begin; row < end && !poll.after(points.cols); ++row) {
      double* sum = sums + (label(row) * points.cols);
      for (std::int64_t col = 0; col < points.cols; ++col) sum[col] += term(points.row(row)[col]);
    }
    return 0.0;
  };
  PartialSums(total.values.size(), points.rows, [&](std::int64_t /*row*/) {
    return points.cols;
  }).add_up(add_part, total.row(0), run);
  return total;
}

}  // namespace

void scale_to_unit(double* row, std::int64_t cols) {
  const double length = std::sqrt(dot(row, row, cols));
  if (length > 0) std::transform(row, row + cols, row, [=](double value) { return value / length; });
}

std::vector<std::int32_t> label_by_pivots(const Coordinates& points, Run& run) {
  const std::int64_t size = points.cols;
  std::vector<double> residual_norms(points.rows);
  for_each_row(points, 1, run,
               [&](std::int64_t row) { residual_norms[row] = dot(points.row(row), points.row(row), size); });
  Coordinates pivots(size, size);
  Coordinates basis(size, size);
  for (std::int64_t step = 0; step < size; ++step) {
    const double* pivot =
        points.row(std::max_element(residual_norms.begin(), residual_norms.end()) - residual_norms.begin());
    std::copy_n(pivot, size, pivots.row(step));
    std::copy_n(pivot, size, basis.row(step));
    orthonormalize(basis, step);
    for_each_row(points, 1, run, [&](std::int64_t row) {
      const double along = dot(points.row(row), basis.row(step), size);
      residual_norms[row] -= along * along;
    });
  }
  return nearest_axes(points, polar_factor(pivots, run), true, run);
}

std::vector<std::int32_t> label_by_rotations(Coordinates points, std::uint64_t seed, Run& run) {
  const std::int64_t size = points.cols;
  const auto together = [](std::int64_t /*row*/) { return 0; };
  const Coordinates squares = sum_rows(points, 1, together, [](double value) { return value * value; }, run);
  for_each_row(points, 8, run, [&](std::int64_t row) {
    for (std::int64_t col = 0; col < size; ++col) {
      if (squares.row(0)[col] > 0) points.row(row)[col] /= std::sqrt(squares.row(0)[col]);
    }
    scale_to_unit(points.row(row), size);
  });
  // The first axes are a random row, and then those that are most nearly orthogonal to the rows before.
  Coordinates axes(size, size);
  std::vector<double> overlaps(points.rows);
  std::int64_t chosen = Random(seed, Stream::kSpectral).below(points.rows);
  for (std::int64_t axis = 0; axis < size; ++axis) {
    std::copy_n(points.row(chosen), size, axes.row(axis));
    for_each_row(points, 1, run,
                 [&](std::int64_t row) { overlaps[row] += std::abs(dot(points.row(row), axes.row(axis), size)); });
    chosen = std::min_element(overlaps.begin(), overlaps.end()) - overlaps.begin();
  }
  std::vector<std::int32_t> labels = nearest_axes(points, axes, false, run);
  for (int step = 0; step < kMaxRotations; ++step) {
    const auto label = [&](std::int64_t row) { return labels[row]; };
    axes = polar_factor(sum_rows(points, size, label, [](double value) { return value; }, run), run);
    std::vector<std::int32_t> next = nearest_axes(points, axes, false, run);
    if (next == labels) break;
    labels = std::move(next);
  }
  return labels;
}

Coordinates dual_basis(const Coordinates& rows, Run& run) {
  const std::int64_t size = rows.rows;
  Coordinates gram(size, size);
  for_each_row(gram, rows.cols, run, [&](std::int64_t row) {
    for (std::int64_t at = 0; at < size; ++at) gram.row(row)[at] = dot(rows.row(row), rows.row(at), rows.cols);
  });
  const std::vector<double> squares = diagonalize({gram.row(0), size, size}, run);
  const double negligible = 1e-12 * *std::max_element(squares.begin(), squares.end());
  Coordinates images(size, rows.cols);
  for_each_row(images, size, run, [&](std::int64_t row) {
    for (std::int64_t at = 0; squares[row] > negligible && at < size; ++at) {
      add_scaled(images.row(row), gram.row(row)[at] / squares[row], rows.row(at), rows.cols);
    }
  });
  Coordinates duals(size, rows.cols);
  for_each_row(duals, size, run, [&](std::int64_t row) {
    for (std::int64_t at = 0; at < size; ++at) add_scaled(duals.row(row), gram.row(at)[row], images.row(at), rows.cols);
  });
  return duals;
}

std::vector<std::int32_t> label_by_axes(const Coordinates& points, const Coordinates& axes, Run& run) {
  return nearest_axes(points, axes, false, run);
}

}  // namespace parlearn::detail
