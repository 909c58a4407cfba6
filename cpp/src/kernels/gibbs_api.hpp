#pragma once
// Gibbs steps of Bayesian matrix factorisation. A coordinate x whose conditional is Normal(m, 1 / precision) becomes
//   m + relaxation (x - m) + sqrt((1 - relaxation^2) / precision) noise,
// which leaves that conditional invariant (Adler, 1981). A relaxation of 0 is a plain draw.
#include <cstdint>

#include "kernels/factorization_api.hpp"

namespace parlearn::kernels {

/// One user's or item's step. Each array has the factors and then the bias, padded to whole blocks.
struct RowDraw {
  std::int64_t n_factors;
  const float* prior_means;
  const float* prior_precisions;
  const float* noise;  ///< Standard normal.
  float rating_precision;
  float relaxation;
  bool measures_error;
  float* conditional_means;  ///< Out: m of each coordinate, as it was drawn.
  float* residuals;          ///< Scratch, as long as the row.
};

/// A step on the coefficients y_j of the regression  row u = scale_u (sum of y_j over u's partners j) + residual_u,
/// for one block of coordinates. Every array of floats but `scales` and `square_sums` has kBlockWidth to a row.
struct ImplicitDraw {
  const std::int64_t* offsets;  ///< With `rows`, the rows that have each partner.
  const std::int32_t* rows;
  const float* scales;
  const float* square_sums;  ///< For each partner, the sum of its rows' squared scales.
  const float* residual_precisions;
  const float* coefficient_precisions;
  float relaxation;
  float* coefficients;
  float* residuals;
};

struct GibbsKernels {
  /// Draws the bias and then each factor in turn. Returns the row's squared error after, or 0 if not asked.
  double (*draw_row)(const RowProblem& problem, const RowDraw& draw, float* row, float* bias);
  /// Draws the coefficients of partners [first, end) in turn. `noise` has a row for each of those.
  void (*draw_implicit)(const ImplicitDraw& draw, std::int32_t first, std::int32_t end, const float* noise);
};

}  // namespace parlearn::kernels
