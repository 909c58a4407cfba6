#pragma once
// Orthonormalisation of tall blocks: block classical Gram-Schmidt against earlier vectors, and Cholesky QR within.
#include <cstdint>
#include <functional>
#include <vector>

#include "core/run.hpp"
#include "linalg/dense_matrix.hpp"

namespace parlearn::detail {

/// One pass of Cholesky QR on a block W. If W is nearly singular, a shift (Fukaya et al., 2020) leaves the rest to a
/// later pass. Without one, the columns that depend on earlier ones get weights of 0.
struct CholeskyQr {
  /// Reads the lower triangle of gram = W'W. Pivots are judged against `squared_norms`, which are those of the columns
  /// before any other vectors were projected out of them.
  CholeskyQr(MatrixView<double> gram, const std::vector<double>& squared_norms, bool may_shift, Run& run);

  DenseMatrix<double> weights;  ///< R^-1, for W = Q R.
  double error_growth = 0;      ///< The factor by which rounding errors grow in Q'Q.
  std::vector<std::int64_t> independent;
  std::vector<std::int64_t> dependent;
};

/// One pass of classical Gram-Schmidt: block -= basis C, for orthonormal columns `basis`. Returns C = basis' block.
DenseMatrix<double> project_out(MatrixView<double> basis, MatrixView<double> block, Run& run);

/// Takes from a block its parts along some orthonormal vectors, and returns them: a row for each of those vectors.
using Projector = std::function<DenseMatrix<double>(MatrixView<double> block)>;

void fill_randomly(MatrixView<double> block, std::uint64_t seed, std::uint64_t key, Run& run);

/// What a block was before orthonormalize().
struct ProjectedBlock {
  DenseMatrix<double> coefficients;  ///< What `project` returned.
  DenseMatrix<double> gram;          ///< Of what was left.
};

/// Makes each column a unit vector that is orthogonal to the earlier ones and to what `project` removes. One that
/// depends on those is replaced at random; there must be room for it. The block's padding must be finite.
ProjectedBlock orthonormalize(MatrixView<double> block, const Projector& project, std::uint64_t seed, std::uint64_t key,
                              Run& run);

/// The same for a matrix's columns from `first` on, given that those before are orthonormal.
void orthonormalize_from(MatrixView<double> vectors, std::int64_t first, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail
