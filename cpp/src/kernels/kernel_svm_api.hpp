#pragma once
#include <cstdint>

namespace parlearn::kernels {

enum class KernelKind : std::uint8_t { kLinear, kPolynomial, kRbf, kSigmoid, kPrecomputed };

struct KernelFunction {
  KernelKind kind;
  double gamma;
  double coef0;
  int degree;
};

/// A panel holds a few rows transposed, so that each is one lane. Its width is from one to four cache lines.
inline constexpr std::int64_t kPanelLines = 4;
/// Dense products write a multiple of this many rows.
inline constexpr std::int64_t kKernelTileStep = 6;

/// Some rows against the lanes of a panel. An entry's bits depend on its two rows alone.
template <class Real>
struct KernelTile {
  const Real* values;
  const std::int64_t* offsets;  ///< Null for dense rows.
  const std::int32_t* columns;
  const Real* norms;  ///< Squared.
  std::int64_t depth;
  const std::int32_t* ids;  ///< The rows to take.
  std::int64_t count;
  const Real* panel;
  const std::int32_t* slots;  ///< For sparse rows, the panel's row for each column.
  const Real* lane_norms;
  std::int64_t width;
  Real* out;  ///< count x width.
};

template <class Real>
struct KernelTileKernels {
  /// Writes the dot products.
  void (*multiply)(const KernelTile<Real>& tile);
  /// Replaces the dot products by the kernel's values.
  void (*apply)(const KernelTile<Real>& tile, const KernelFunction& function);
  /// sums[r] += row r of `values` . weights, for rows of `width`, which fills whole cache lines.
  void (*add_dots)(const Real* values, std::int64_t count, std::int64_t width, const double* weights, double* sums);
  /// sums[begin:end] += weights[r] * rows[r][begin:end], in order of r. The range is a multiple of 8 long.
  void (*add_rows)(const Real* const* rows, const double* weights, std::int64_t count, std::int64_t begin,
                   std::int64_t end, double* sums);
};

/// Variables of the dual problem in kernel_svm/solver.hpp. Raising variable i gains gradient[i] + up[i] for each unit,
/// and lowering it loses gradient[i] + down[i]. At a bound, the offset is infinite.
struct SmoVariables {
  std::int64_t size;
  const double* lower;
  const double* upper;
  double epsilon;
  double* coef;
  double* gradient;
  double* up;
  double* down;
};

struct SmoProblem {
  SmoVariables variables;  ///< A multiple of 8, padded with variables whose bounds are 0.
  const double* kernel;
  std::int64_t stride;
  const double* diagonal;
  double min_curvature;
  double tolerance;
  std::int64_t max_steps;
};

struct KernelSvmKernels {
  KernelTileKernels<float> floats;
  KernelTileKernels<double> doubles;
  /// Sets `up` and `down` from the coefficients.
  void (*set_offsets)(const SmoVariables& variables);
  /// Sequential minimal optimisation, until the violation is within the tolerance. Returns the number of steps.
  std::int64_t (*smo)(const SmoProblem& problem);
};

}  // namespace parlearn::kernels
