#pragma once
#include <cstdint>
#include <limits>
#include <optional>

#include "linalg/lanczos/iteration.hpp"
#include "linalg/lanczos/sparse_operator.hpp"
#include "linalg/lanczos/spectrum.hpp"

namespace parlearn::detail::lanczos {

/// Shift-and-invert, by an envelope Cholesky factor, for a matrix whose entries all lie near the diagonal, as those
/// of a path, a cycle or a strip do. Their eigenvalues crowd too closely for a polynomial, but their Cholesky factor is
/// as small as a few vectors.
class ShiftInvert {
 public:
  ShiftInvert(const SparseOperator& matrix, const SpectrumBounds& spectrum, Wanted wanted, Run& run);

  /// Is the matrix's envelope narrow enough?
  [[nodiscard]] bool fits() const { return !starts_.empty(); }

  /// Multiplies the residuals by the inverse of A less a shift just outside the spectrum, if that suits the matrix
  /// and the estimates. Returns whether it did.
  bool correct(const RitzEstimates& estimates, MatrixView<double> residuals);

 private:
  bool factorize(double shift);
  bool move_shift(double first, double residual);
  void solve(MatrixView<double> panel, int thread);
  [[nodiscard]] std::int64_t first_column(std::int64_t row) const {
    return row + 1 - (starts_[row + 1] - starts_[row]);
  }
  /// Indexed by column.
  [[nodiscard]] double* factor_row(std::int64_t row) { return factor_.data() + (starts_[row + 1] - 1 - row); }

  const SparseOperator& matrix_;
  double sign_;  // which makes the wanted end the low one
  double width_;
  Run& run_;
  Buffer<std::int64_t> starts_;  // of the factor's rows; empty if they are too long
  Buffer<double> factor_;        // with reciprocals on the diagonal
  std::optional<double> shift_;  // that the factor is for
  double distance_;              // that the shift should keep from the lowest eigenvalue
  double last_residual_ = std::numeric_limits<double>::infinity();
  // The lowest eigenvalue lies between these.
  double below_;
  double above_ = std::numeric_limits<double>::infinity();
};

}  // namespace parlearn::detail::lanczos
