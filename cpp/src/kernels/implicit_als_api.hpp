#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// One row x of implicit ALS, in a basis where the Gram matrix of all the partners is diagonal. With s = x.h, minimise
///   sum_d diagonal_d x_d^2 + sum over the row's partners h of (c (p - s)^2 - s^2)
struct ImplicitRow {
  const std::int32_t* partners;
  const float* weights;  ///< For a like c, which is at least 1. Otherwise 1 - c, which is at most 0.
  std::int64_t count;
  std::int64_t readable;  ///< How many of `partners` may be read, so that prefetching runs on into the next rows.
  const float* factors;   ///< The partners' side, in padded rows.
  std::int64_t stride;
  const float* diagonal;  ///< Above 0, in the padding too.
};

struct ImplicitEffort {
  int most_steps;
  float tolerance;   ///< Steps end once what is left to gain is surely below this share of what has been gained.
  float relaxation;  ///< Lengthens the whole move. Below 2, the objective still falls.
};

inline constexpr std::int64_t kImplicitScratchRows = 4;

struct ImplicitAlsKernels {
  /// Takes preconditioned conjugate gradient steps from `row`, and returns the objective that it reaches.
  /// `scratch` holds kImplicitScratchRows padded rows.
  double (*conjugate_gradient)(const ImplicitRow& problem, ImplicitEffort effort, float* row, float* scratch);
  /// Adds rows' * rows to the lower triangle of `sums`, and to some entries above it.
  /// Both have `stride` columns, a multiple of 16.
  void (*add_outer_products)(const double* rows, std::int64_t count, std::int64_t stride, double* sums);
};

}  // namespace parlearn::kernels
