#pragma once
// The two factors, and the problem that they solve.
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "decomposition/nmf/entries.hpp"
#include "linalg/data_matrix.hpp"

namespace parlearn::detail::nmf {

/// l1 sum(A) + l2 |A|^2 / 2.
struct Penalty {
  double l1 = 0;
  double l2 = 0;

  static Penalty mixed(double strength, double l1_ratio) { return {strength * l1_ratio, strength * (1 - l1_ratio)}; }
  [[nodiscard]] bool is_active() const { return l1 + l2 > 0; }
  [[nodiscard]] double of(double sum, double squares) const { return (l1 * sum) + (l2 * squares / 2); }
};

struct Problem {
  const Entries& entries;
  std::array<Penalty, 2> penalties;
};

/// W and H', by Side: a column for each component.
template <class Real>
using Factors = std::array<DenseMatrix<Real>, 2>;

template <class Real>
Factors<Real> zero_factors(const Entries& entries, std::int64_t size) {
  return {DenseMatrix<Real>(entries.lines(kW), size), DenseMatrix<Real>(entries.lines(kH), size)};
}

using detail::copy_as;

template <class To, class From>
Factors<To> copy_as(const Factors<From>& from, Run& run) {
  return {copy_as<To>(from[kW], run), copy_as<To>(from[kH], run)};
}

template <class Real>
DenseMatrix<double> gram_of(MatrixView<Real> factor, Run& run) {
  return inner_products<Real>(factor, factor, run);
}

/// The `size` sums that add_row(row, sums) adds to.
std::vector<double> sum_rows(std::int64_t rows, std::int64_t size, Run& run,
                             const std::function<void(std::int64_t, double*)>& add_row);

/// Each column's sum, then each column's sum of squares.
template <class Real>
std::vector<double> column_sums(MatrixView<Real> factor, Run& run);

/// The transpose.
DenseMatrix<double> transposed(MatrixView<const double> matrix, Run& run);

/// For each component, what to multiply its column of W by, and to divide its row of H by, for the least penalty.
struct Balance {
  std::vector<double> scales;
  double saving = 0;

  template <class Real>
  void apply(Side side, MatrixView<Real> factor, Run& run) const;
};

/// Both penalties must act.
template <class Real>
Balance find_balance(MatrixView<Real> w, MatrixView<Real> h, const std::array<Penalty, 2>& penalties, Run& run);

/// Gives each component equal norms on both sides.
void equalize_norms(Factors<double>& factors, Run& run);

/// The components whose part in W H is negligible, from the sides' Gram matrices.
std::vector<std::int64_t> dead_components(const DenseMatrix<double>& gram_w, const DenseMatrix<double>& gram_h,
                                          double objective);

}  // namespace parlearn::detail::nmf
