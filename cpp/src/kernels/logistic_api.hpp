#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// The doubles of a cache line.
inline constexpr std::int64_t kSliceOutputs = 8;

/// For some sparse columns X, sums += X X' in. Both tables have kSliceOutputs values for each row of X.
struct RowProductTask {
  const std::int64_t* offsets;  ///< count + 1 of them.
  std::int64_t count;
  const std::int32_t* rows;
  const float* floats;  ///< The values, unless this is null.
  const double* doubles;
  const double* in;
  double* sums;
};

/// Rows of `width` scores. One score is the log odds of label 1, and its rows must be contiguous.
struct LogLossRows {
  const std::int32_t* labels;
  const double* weights;
  std::int64_t count;
  std::int64_t width;
  double* scores;  ///< Overwritten with the gradient.
  std::int64_t stride;
  double* probabilities;  ///< With a stride of `width`; or null.
};

/// The same rows' Hessians, weight (diag p - p p'), for a width above 1.
template <class Real>
struct SoftmaxHessianRows {
  const double* probabilities;
  const double* weights;
  const std::int32_t* rows;  ///< Which rows of those two the changes belong to; null for the first ones.
  const double* factors;     ///< A further weight for each change; null for none.
  std::int64_t count;
  std::int64_t width;
  Real* changes;  ///< Each row is multiplied in place.
  std::int64_t stride;
};

struct LogisticKernels {
  void (*add_row_products)(const RowProductTask& task);
  /// Returns the weighted sum of the rows' losses, each of which is good to a few roundings.
  double (*log_loss)(const LogLossRows& rows);
  void (*apply_float_hessians)(const SoftmaxHessianRows<float>& rows);
  void (*apply_double_hessians)(const SoftmaxHessianRows<double>& rows);
};

}  // namespace parlearn::kernels
