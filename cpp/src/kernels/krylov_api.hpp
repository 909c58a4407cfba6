#pragma once
#include <cstdint>

#include "kernels/product_api.hpp"

namespace parlearn::kernels {

/// The values in a cache line. A panel is a row-major block of vectors that is this wide.
template <class Real>
inline constexpr std::int64_t kLineValues = 64 / sizeof(Real);

/// How many valid indices must follow a matrix's last, for prefetching.
inline constexpr std::int64_t kIndicesAhead = 24;

/// A square matrix as its diagonal, and the rest in compressed rows.
template <class Real>
struct SplitRows {
  const std::int64_t* offsets;
  const std::int32_t* indices;
  const Real* values;
  const Real* diagonal;
};

/// out = matrix * in, for `cols` columns rounded up to whole panels.
struct SplitProduct {
  SplitRows<double> matrix;
  const double* in;
  std::int64_t in_stride;
  double* out;
  std::int64_t out_stride;
  std::int64_t cols;
};

/// One step of Chebyshev's iteration for (matrix - shift) z = residual, on panels:
/// other += momentum (current - other + gain row_scale (residual - (matrix - shift) current)).
template <class Real>
struct ChebyshevStep {
  SplitRows<Real> matrix;
  const Real* row_scales;  ///< Null if all are 1.
  const Real* residual;
  const Real* current;
  Real* other;         ///< The iterate before `current`, which becomes the one after.
  const Real* shifts;  ///< This and the next two have a value for each column.
  const Real* gains;
  const Real* momenta;
};

template <class Real>
struct ChebyshevKernels {
  void (*multiply)(const ProductOf<Real>& product);
  /// Runs rows [begin, end), and writes each new column's sum of squares over them.
  void (*chebyshev_step)(const ChebyshevStep<Real>& step, std::int64_t begin, std::int64_t end, Real* squares);
};

struct KrylovKernels {
  ChebyshevKernels<float> floats;
  ChebyshevKernels<double> doubles;
  void (*split_product)(const SplitProduct& product, std::int64_t begin, std::int64_t end);
};

}  // namespace parlearn::kernels
