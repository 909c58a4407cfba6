#pragma once
// Implicit QR steps on a symmetric tridiagonal matrix (Golub and Van Loan, Matrix Computations, section 8.3).
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/run.hpp"

namespace parlearn::detail {

struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> subdiagonal;  ///< As long as the diagonal. Entry i joins i and i + 1.
};

/// Chases a bulge from `first` to `last`, with Wilkinson's shift.
template <class Rotate>
void qr_step(Tridiagonal& matrix, std::int64_t first, std::int64_t last, const Rotate& rotate) {
  constexpr double kMinSquare = 1e-300;  // below it, the rotation is the identity
  std::vector<double>& diagonal = matrix.diagonal;
  std::vector<double>& subdiagonal = matrix.subdiagonal;
  const double gap = (diagonal[last - 1] - diagonal[last]) / 2;
  const double corner = subdiagonal[last - 1];
  double kept =
      diagonal[first] - diagonal[last] + (corner * corner / (gap + std::copysign(std::hypot(gap, corner), gap)));
  double bulge = subdiagonal[first];
  for (std::int64_t at = first; at < last; ++at) {
    // Each step waits for the last. So the updates use cosine / length and sine / length, which need no square root.
    double square = (kept * kept) + (bulge * bulge);
    const double length = std::sqrt(square);
    if (at > first) subdiagonal[at - 1] = length;
    double root = length;
    if (square < kMinSquare) {
      kept = square = root = 1;
      bulge = 0;
    }
    const double inverse = 1 / square;
    const double cosine = kept * inverse * root;
    const double sine = bulge * inverse * root;
    const double mixed = (bulge * (diagonal[at + 1] - diagonal[at])) + (2 * subdiagonal[at] * kept);
    const double moved = bulge * inverse * mixed;
    diagonal[at] += moved;
    diagonal[at + 1] -= moved;
    kept = subdiagonal[at] = (kept * inverse * mixed) - subdiagonal[at];
    if (at + 1 < last) {
      bulge = sine * subdiagonal[at + 1];
      subdiagonal[at + 1] *= cosine;
    }
    rotate(at, cosine, sine);
  }
}

/// Leaves the eigenvalues on the diagonal. rotate(i, cosine, sine) is told of each rotation of rows i and i + 1.
template <class Rotate>
void diagonalize_tridiagonal(Tridiagonal& matrix, Run& run, const Rotate& rotate) {
  const auto size = static_cast<std::int64_t>(matrix.diagonal.size());
  double scale = 0;
  for (std::int64_t at = 0; at < size; ++at) {
    scale = std::max(scale, std::abs(matrix.diagonal[at]) + std::abs(matrix.subdiagonal[at]));
  }
  const auto is_unreduced = [&](std::int64_t at) { return std::abs(matrix.subdiagonal[at]) > 1e-15 * scale; };
  for (std::int64_t last = size - 1; last > 0; --last) {
    while (is_unreduced(last - 1)) {
      run.check_interrupt();
      std::int64_t first = last - 1;
      while (first > 0 && is_unreduced(first - 1)) --first;
      qr_step(matrix, first, last, rotate);
    }
  }
}

}  // namespace parlearn::detail
