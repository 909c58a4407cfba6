#pragma once
// Gram matrices of sparse rows, and their regularised inverses.
#include <cstdint>
#include <functional>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "linalg/symmetric_inverse.hpp"

namespace parlearn::detail {

/// Calls add(j, A_row,m A_j,m) for each term of (A A')_row,j with j <= row. `transposed` is A'.
template <class Add>
void for_lower_gram_terms(const Csr& matrix, const Csr& transposed, std::int32_t row, const Add& add) {
  constexpr std::int64_t kPrefetchDistance = 4;
  const std::int32_t* cols = transposed.indices.data();
  const float* values = transposed.values.data();
  const std::int64_t end = matrix.offsets[row + 1];
  for (std::int64_t place = matrix.offsets[row]; place < end; ++place) {
    if (place + (2 * kPrefetchDistance) < end)
      __builtin_prefetch(&transposed.offsets[matrix.indices[place + (2 * kPrefetchDistance)]]);
    if (place + kPrefetchDistance < end) {
      __builtin_prefetch(cols + transposed.offsets[matrix.indices[place + kPrefetchDistance]]);
      __builtin_prefetch(values + transposed.offsets[matrix.indices[place + kPrefetchDistance]]);
    }
    const double weight = matrix.values[place];
    for (std::int64_t at = transposed.offsets[matrix.indices[place]]; cols[at] != row; ++at) {
      add(cols[at], weight * values[at]);
    }
    add(row, weight * weight);
  }
}

/// Writes the lower triangle of A A' for the first out.rows() rows of A, summed in double.
template <class Real>
void lower_gram(const Csr& matrix, const Csr& transposed, MatrixView<Real> out, Run& run);

/// (G + shift I)^-1 in float, which is solved in double if the matrix is too near to singular for float.
class RidgeInverse {
 public:
  /// Each writes the lower triangle of G into a zeroed matrix.
  struct Source {
    std::function<void(MatrixView<float>)> floats;
    std::function<void(MatrixView<double>)> doubles;
  };

  /// `out` is zeroed, and its rows are padded. Throws std::invalid_argument, naming the regularization, if double
  /// will not do either.
  void invert(const Source& gram, double shift, MatrixView<float> out, Run& run);

 private:
  SymmetricInverse<float> floats_;
  SymmetricInverse<double> doubles_;
};

}  // namespace parlearn::detail
