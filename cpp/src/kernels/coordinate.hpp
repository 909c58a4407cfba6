#pragma once
// Dot products and AXPYs with a centred dense column, for coordinate descent, and Givens rotations.
#include "kernels/coordinate_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

template <class Real>
double shifted_column_dot(const Real* column, double shift, const double* vector, std::int64_t size) {
  constexpr std::int64_t kChains = 4;
  Doubles sums[kChains] = {};
  std::int64_t i = 0;
  for (; i + (kChains * kDoubleLanes) <= size; i += kChains * kDoubleLanes) {
    for (std::int64_t chain = 0; chain < kChains; ++chain) {
      const std::int64_t at = i + (chain * kDoubleLanes);
      sums[chain] = multiply_add(load_doubles(column + at) - shift, load(vector + at), sums[chain]);
    }
  }
  for (; i + kDoubleLanes <= size; i += kDoubleLanes) {
    sums[0] = multiply_add(load_doubles(column + i) - shift, load(vector + i), sums[0]);
  }
  double total = sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < size; ++i) total += (column[i] - shift) * vector[i];
  return total;
}

template <class Real>
void shifted_column_add(const Real* column, double shift, double scale, const double* weights, double* vector,
                        std::int64_t size) {
  const Doubles scales = scale - Doubles{};
  std::int64_t i = 0;
  for (; i + kDoubleLanes <= size; i += kDoubleLanes) {
    const Doubles factors = weights == nullptr ? scales : scales * load(weights + i);
    store(vector + i, multiply_add(load_doubles(column + i) - shift, factors, load(vector + i)));
  }
  for (; i < size; ++i) vector[i] += (column[i] - shift) * (weights == nullptr ? scale : scale * weights[i]);
}

inline void rotate_two_rows(double* first, double* second, double cosine, double sine, std::int64_t size) {
  std::int64_t i = 0;
  for (; i + kDoubleLanes <= size; i += kDoubleLanes) {
    const Doubles a = load(first + i);
    const Doubles b = load(second + i);
    store(first + i, (cosine * a) + (sine * b));
    store(second + i, (cosine * b) - (sine * a));
  }
  for (; i < size; ++i) {
    const double a = first[i];
    first[i] = (cosine * a) + (sine * second[i]);
    second[i] = (cosine * second[i]) - (sine * a);
  }
}

inline constexpr CoordinateKernels kCoordinateKernels{{shifted_column_dot<float>, shifted_column_add<float>},
                                                      {shifted_column_dot<double>, shifted_column_add<double>},
                                                      rotate_two_rows};

}  // namespace
}  // namespace parlearn::kernels
