#include "linalg/lanczos/ritz.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/orthogonal/gram_schmidt.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail::lanczos {
namespace {

// Makes a row a unit vector orthogonal to those before it. Returns false if it adds nothing to them.
bool extend_orthonormal(MatrixView<double> rows, std::int64_t index) {
  double* row = rows.row(index);
  const double before = orthogonal::dot(row, row, rows.cols());
  const double after = orthogonal::remove_earlier_rows(rows, index);
  if (after <= (1e-20 * before) + 1e-200) return false;
  for (std::int64_t at = 0; at < rows.cols(); ++at) row[at] /= std::sqrt(after);
  return true;
}

}  // namespace

double sort_key(double value, Wanted wanted) {
  switch (wanted) {
    case Wanted::kLargest:
      return -value;
    case Wanted::kLargestMagnitude:
      return -std::abs(value);
    case Wanted::kSmallestMagnitude:
      return std::abs(value);
    default:
      return value;
  }
}

RitzPairs::RitzPairs(MatrixView<double> projection, Wanted wanted, Run& run, const TieBreak& tie_break)
    : projection_(projection), vectors_(projection.rows(), projection.rows()), order_(projection.rows()) {
  copy_matrix<double, double>(projection, vectors_);
  for (std::int64_t row = tie_break.first; row < vectors_.rows(); ++row) {
    for (std::int64_t col = tie_break.first; col < vectors_.rows(); ++col) vectors_(row, col) *= tie_break.scale;
    vectors_(row, row) += tie_break.shift;
  }
  values_ = diagonalize(vectors_, run);
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(), [&](std::int64_t left, std::int64_t right) {
    return sort_key(values_[left], wanted) < sort_key(values_[right], wanted);
  });
}

double RitzPairs::lowest() const { return *std::min_element(values_.begin(), values_.end()); }
double RitzPairs::highest() const { return *std::max_element(values_.begin(), values_.end()); }

void RitzPairs::lead_with_both_ends(std::int64_t last) {
  for (const double end : {lowest(), highest()}) {
    const auto found = std::find_if(order_.begin(), order_.end(), [&](std::int64_t at) { return values_[at] == end; });
    if (found > order_.begin() + last) std::rotate(order_.begin() + last, found, found + 1);
  }
}

Restart RitzPairs::restart(std::int64_t room, std::int64_t n_leading, const std::vector<std::int64_t>& moved,
                           Run& run) const {
  const std::int64_t size = vectors_.rows();
  const std::int64_t n_ritz = size <= room ? size : std::max(n_leading, room - static_cast<std::int64_t>(moved.size()));
  const std::int64_t n_rest = size - n_ritz;

  // Written in terms of the other Ritz vectors, the directions are orthogonal to the kept ones by construction.
  const std::int64_t n_offered = n_rest > 0 ? std::max<std::int64_t>(0, room - n_ritz) : 0;
  const DenseMatrix<double> directions(n_offered, n_rest);
  std::int64_t n_directions = 0;
  for (std::int64_t index = 0; index < n_offered; ++index) {
    for (std::int64_t at = 0; at < n_rest; ++at)
      directions(n_directions, at) = vectors_(order_[n_ritz + at], moved[index]);
    if (extend_orthonormal(directions, n_directions)) ++n_directions;
  }

  const std::int64_t n_kept = n_ritz + n_directions;
  Restart result{DenseMatrix<double>(size, n_kept), {}};
  for (std::int64_t col = 0; col < n_ritz; ++col) {
    for (std::int64_t row = 0; row < size; ++row) result.weights(row, col) = vectors_(order_[col], row);
  }
  for (std::int64_t col = n_ritz; col < n_kept; ++col) {
    std::vector<double> column(size);
    for (std::int64_t at = 0; at < n_rest; ++at) {
      const double weight = directions(col - n_ritz, at);
      const double* vector = vectors_.row(order_[n_ritz + at]);
      for (std::int64_t row = 0; row < size; ++row) column[row] += weight * vector[row];
    }
    for (std::int64_t row = 0; row < size; ++row) result.weights(row, col) = column[row];
  }
  const DenseMatrix<double> half(size, n_kept);
  add_product<double>(projection_, result.weights, half, run);
  result.projection = inner_products<double>(result.weights, half, run);
  for (std::int64_t row = 0; row < n_kept; ++row) {
    for (std::int64_t col = 0; col < row; ++col) result.projection(row, col) = result.projection(col, row);
  }
  return result;
}

}  // namespace parlearn::detail::lanczos
