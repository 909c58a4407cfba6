#pragma once
// Changes of basis for ALS. Scores stay the same if one side's factors are multiplied by T and the other's by the
// inverse of T'. With the fixed side's Gram matrix diagonal, a product with it costs O(k), and it serves as the
// preconditioner. The views are of rows of a Matrix, with its padding.
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"

namespace parlearn::detail {

/// How far a Gram matrix of float32 factors may be off, as a share of its largest entries.
inline constexpr float kGramRounding = 1e-6F;

/// factors' * factors, with as many entries to a row as `factors` has columns.
std::vector<double> gram_matrix(MatrixView<const float> factors, Run& run);

/// Collective. For each column, the sum over all ranks' rows of weight * entry^2.
std::vector<double> weighted_squared_norms(MatrixView<float> factors, const Buffer<float>& weights, Run& run);

/// Collective. The Gram matrix of all ranks' rows.
std::vector<double> total_gram_matrix(MatrixView<float> factors, Run& run);

/// The fixed side's Gram matrix, as D + E.
struct SplitGram {
  std::vector<float> diagonal;  ///< D, as a padded row.
  Matrix off_diagonal;          ///< E. It has no rows if E is 0.
};

/// Multiplies the columns of `fixed` by `scales` and divides those of `moving`, then rotates both so that the Gram
/// matrix of `fixed`, which was `gram`, is diagonal. Returns that diagonal. Collective: each rank gives its own rows.
std::vector<double> to_eigenbasis(MatrixView<float> fixed, MatrixView<float> moving, std::vector<double> gram,
                                  const std::vector<double>& scales, Run& run);

/// The same, but leaves out the rotation if already |x' E x| < tolerance x' (D + penalty) x for every x.
SplitGram to_near_eigenbasis(MatrixView<float> fixed, MatrixView<float> moving, std::vector<double> gram,
                             const std::vector<double>& scales, double tolerance, double penalty, Run& run);

/// An upper bound on the scratch memory of the functions above, in bytes.
double basis_bytes(std::int64_t n_factors, int threads);

}  // namespace parlearn::detail
