#include "linalg/lanczos/ritz.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail::lanczos {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& left, const Vector& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

// Gram-Schmidt, twice over. A vector that adds nothing is left out.
void append_orthonormal(Vector vector, std::vector<Vector>& basis) {
  const double before = dot(vector, vector);
  for (int pass = 0; pass < 2; ++pass) {
    for (const Vector& other : basis) {
      const double overlap = dot(vector, other);
      for (std::size_t at = 0; at < vector.size(); ++at) vector[at] -= overlap * other[at];
    }
  }
  const double after = dot(vector, vector);
  if (after <= (1e-20 * before) + 1e-200) return;
  for (double& entry : vector) entry /= std::sqrt(after);
  basis.push_back(std::move(vector));
}

}  // namespace

double rank_key(double value, Wanted wanted) {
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

RitzPairs::RitzPairs(View projection, Wanted wanted, Run& run, const Handicap& handicap)
    : projection_(projection), vectors_(projection.rows(), projection.rows()), order_(projection.rows()) {
  copy_block<double, double>(projection, vectors_);
  for (std::int64_t row = handicap.first; row < vectors_.rows(); ++row) {
    for (std::int64_t col = handicap.first; col < vectors_.rows(); ++col) vectors_(row, col) *= handicap.scale;
    vectors_(row, row) += handicap.shift;
  }
  values_ = diagonalize(vectors_, run);
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(), [&](std::int64_t left, std::int64_t right) {
    return rank_key(values_[left], wanted) < rank_key(values_[right], wanted);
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
  std::vector<Vector> directions;
  for (std::int64_t index = 0; n_rest > 0 && index < room - n_ritz; ++index) {
    Vector direction(n_rest);
    for (std::int64_t at = 0; at < n_rest; ++at) direction[at] = vectors_(order_[n_ritz + at], moved[index]);
    append_orthonormal(std::move(direction), directions);
  }

  const std::int64_t n_kept = n_ritz + static_cast<std::int64_t>(directions.size());
  Restart result{Block(size, n_kept), {}};
  for (std::int64_t col = 0; col < n_ritz; ++col) {
    for (std::int64_t row = 0; row < size; ++row) result.weights(row, col) = vectors_(order_[col], row);
  }
  for (std::int64_t col = n_ritz; col < n_kept; ++col) {
    Vector column(size);
    for (std::int64_t at = 0; at < n_rest; ++at) {
      const double weight = directions[col - n_ritz][at];
      const double* vector = vectors_.row(order_[n_ritz + at]);
      for (std::int64_t row = 0; row < size; ++row) column[row] += weight * vector[row];
    }
    for (std::int64_t row = 0; row < size; ++row) result.weights(row, col) = column[row];
  }
  const Block half(size, n_kept);
  add_product<double>(projection_, result.weights, half, run);
  result.projection = inner_products<double>(result.weights, half, run);
  for (std::int64_t row = 0; row < n_kept; ++row) {
    for (std::int64_t col = 0; col < row; ++col) result.projection(row, col) = result.projection(col, row);
  }
  return result;
}

}  // namespace parlearn::detail::lanczos
