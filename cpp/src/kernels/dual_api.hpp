#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// A sparse row. One of each pair of arrays is null.
struct DualRow {
  const std::int32_t* narrow_indices;
  const std::int64_t* wide_indices;
  const float* floats;
  const double* doubles;
  std::int64_t size;
};

/// Several classes' weights lie side by side, `width` for each column. A class's bits do not depend on the width.
/// The weights, scores and scales must each start on a multiple of 32 bytes.
struct DualLaneKernels {
  std::int64_t width;
  /// scores[class] = row . weights[class].
  void (*dot)(const DualRow& row, const double* weights, double* scores);
  /// weights[class] += scales[class] * row.
  void (*add)(const DualRow& row, const double* scales, double* weights);
};

inline constexpr std::int64_t kMaxDualLanes = 12;

struct KernelSvmKernels;

struct DualKernels {
  DualLaneKernels widths[5];  ///< Rising, to kMaxDualLanes.
  const KernelSvmKernels* kernel_svm;
};

}  // namespace parlearn::kernels
