#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// A dense column of either type, centred as it is read. No length need be a multiple of anything.
template <class Real>
struct ShiftedColumnKernels {
  /// The sum of (column - shift) * vector.
  double (*dot)(const Real* column, double shift, const double* vector, std::int64_t size);
  /// vector += scale * weights * (column - shift). Null weights are all 1.
  void (*add)(const Real* column, double shift, double scale, const double* weights, double* vector, std::int64_t size);
};

struct CoordinateKernels {
  ShiftedColumnKernels<float> floats;
  ShiftedColumnKernels<double> doubles;
  /// (first, second) = (cosine first + sine second, cosine second - sine first).
  void (*rotate)(double* first, double* second, double cosine, double sine, std::int64_t size);
};

}  // namespace parlearn::kernels
