#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// out(i, j) = row i of left . row j of right, added up in double. Rows need no padding.
template <class Real>
struct RowDots {
  const Real* left;
  std::int64_t left_stride;
  std::int64_t left_rows;
  const double* right;
  std::int64_t right_stride;
  std::int64_t right_rows;
  std::int64_t length;
  double* out;
  std::int64_t out_stride;
};

struct DenseKernels {
  /// An entry's bits do not depend on the other rows.
  void (*float_dots)(const RowDots<float>& dots);
  void (*double_dots)(const RowDots<double>& dots);
  /// to += weight * from
  void (*add_multiple)(double* to, double weight, const double* from, std::int64_t length);
};

}  // namespace parlearn::kernels
