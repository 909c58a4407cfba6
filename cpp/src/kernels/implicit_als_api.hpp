#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// The fixed side of a half pass, in a basis where its Gram matrix is diagonal, or nearly so. A row's "partners" are
/// the rows of the fixed side with which it has an event: a user's items, or an item's users.
struct ImplicitPartners {
  const float* factors;  ///< In padded rows.
  std::int64_t rows;
  std::int64_t stride;
  const float* eigenvalues;  ///< The Gram matrix's diagonal, as a padded row.
  float min_diagonal;        ///< Above 0. An eigenvalue and a penalty together count as at least this.
};

/// One row x of implicit ALS. With s = x.h, its objective is
///   sum_d (eigenvalue_d + penalty) x_d^2 + sum over the row's partners h of (c (p - s)^2 - s^2)
struct ImplicitRow {
  const std::int32_t* partners;  ///< In ascending order.
  const float* weights;          ///< For a like c, which is at least 1. Otherwise 1 - c, which is at most 0.
  std::int64_t count;
  std::int64_t readable;  ///< How many of `partners` may be read, so that prefetching runs on into the next rows.
  float penalty;
  float* x;
  const float* linear = nullptr;  ///< If given, the steps minimise the objective plus 2 linear.x.
  double loss = 0;                ///< Out: the objective reached, without that term.

  // The kernel's own.
  std::int64_t next_entry = 0;
  float norm = 0;
  float gain = 0;
  float curvature[4] = {};
  bool well_conditioned = false;
  bool active = true;
};

struct ImplicitCgOptions {
  int max_steps;
  float tolerance;   ///< Steps end once the next is likely to gain less than this share of what has been gained.
  float relaxation;  ///< Lengthens the whole move. Below 2, the objective still falls.
  /// A first step that is proved to gain this share of all that can be gained is the only one. At 2, none is.
  float sufficient_gain = 2;
};

inline constexpr std::int64_t kImplicitScratchRows = 3;
/// The partners' factors that the second-level cache can be trusted to keep.
inline constexpr std::int64_t kImplicitBlockFloats = 1 << 16;

struct ImplicitAlsKernels {
  /// Takes preconditioned conjugate gradient steps from each row's x. Several rows go through their partners together,
  /// a cached block at a time, with the bits that each would get alone.
  /// `scratch` holds kImplicitScratchRows padded rows for each.
  void (*conjugate_gradient)(const ImplicitPartners& side, ImplicitRow* rows, std::int64_t n_rows,
                             ImplicitCgOptions options, float* scratch);
  /// Adds rows' * rows to the lower triangle of `sums`, and to some entries above it.
  /// Both have `stride` columns, a multiple of 16.
  void (*add_outer_products)(const double* rows, std::int64_t count, std::int64_t stride, double* sums);
};

}  // namespace parlearn::kernels
