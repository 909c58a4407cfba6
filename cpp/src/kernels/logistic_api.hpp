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

struct LogisticKernels {
  void (*add_row_products)(const RowProductTask& task);
};

}  // namespace parlearn::kernels
