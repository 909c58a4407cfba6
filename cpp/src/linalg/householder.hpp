#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "linalg/dense_matrix.hpp"
#include "linalg/tridiagonal.hpp"

namespace parlearn::detail {

/// A = Q T Q' for a symmetric A, by panels of Householder's reflections (Dongarra, Hammarling and Sorensen, 1989).
/// It runs on every thread, with the same bits on any number.
class HouseholderReduction {
 public:
  /// The matrix has both triangles, entries of about 1 at most, and rows and columns of zeros up to a multiple of 8
  /// beyond `size`. Its storage is kept, for the reflections.
  HouseholderReduction(DenseMatrix<double> matrix, std::int64_t size, Run& run);

  [[nodiscard]] const Tridiagonal& tridiagonal() const { return reduced_; }

  /// Replaces the columns of `strip` by Q times them. It runs on one thread of a team, and returns early if that stops.
  void apply(MatrixView<double> strip, Run& run, int thread) const;

 private:
  struct Panel;

  void reflect(std::int64_t step, Panel& panel, Run& run);
  void multiply_trailing(std::int64_t from, const double* in, double* out, Panel& panel, Run& run) const;
  void update_trailing(std::int64_t from, const Panel& panel, Run& run) const;

  std::int64_t size_;
  DenseMatrix<double> matrix_;    ///< Step i reflects by I - v v', and leaves v in row i.
  DenseMatrix<double> overlaps_;  ///< Row i: that v's inner products with the earlier ones of its panel.
  Tridiagonal reduced_;
};

}  // namespace parlearn::detail
