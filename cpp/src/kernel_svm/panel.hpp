#pragma once
#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "kernel_svm/rows.hpp"
#include "kernels/kernel_svm_api.hpp"

namespace parlearn::detail::kernel_svm {

using kernels::KernelFunction;
using kernels::KernelKind;

const kernels::KernelSvmKernels& svm_kernels();

template <class Real>
const kernels::KernelTileKernels<Real>& tile_kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return svm_kernels().floats;
  } else {
    return svm_kernels().doubles;
  }
}

/// kernel(x, x), from the squared norm of x. At the largest norm, with coef0 >= 0, it bounds the kernel.
double self_kernel(const KernelFunction& function, double norm);

/// The most rows in a tile, which then stays in the first-level cache.
inline constexpr std::int64_t kTileRows = 8 * kernels::kKernelTileStep;

/// A few rows, transposed so that each is a lane of a vector. Its kernel with any other rows is then one product.
template <class Real>
class Panel {
 public:
  static constexpr std::int64_t kLine = 64 / sizeof(Real);
  static constexpr std::int64_t kMaxLanes = kernels::kPanelLines * kLine;

  struct alignas(64) Tile {
    std::array<Real, kTileRows * kMaxLanes> values;
  };

  /// `rows` must outlive the panel's use.
  void pack(const WorkingRows<Real>& rows, Ids ids);
  /// Makes one lane, the weighted sum of any number of rows. It serves the linear kernel only.
  void pack_sum(const WorkingRows<Real>& rows, Ids ids, const double* weights);

  /// The number of lanes, padded to whole cache lines.
  [[nodiscard]] std::int64_t width() const { return width_; }

  /// Writes the kernel of up to kTileRows rows, each `width()` long.
  void evaluate(const KernelFunction& function, const WorkingRows<Real>& rows, Ids ids, Tile& tile) const;

 private:
  void clear(const WorkingRows<Real>& rows, Ids ids, std::int64_t n_lanes);
  void apply_rbf_far_out(const KernelFunction& function, const WorkingRows<Real>& rows,
                         kernels::KernelTile<Real> tile) const;

  const WorkingRows<Real>* source_ = nullptr;
  std::vector<std::int32_t> ids_;
  std::int64_t width_ = 0;
  Buffer<Real> values_;
  std::array<Real, kMaxLanes> norms_{};
  // A sparse panel has a row for each column in use, and row 0, all zeros, for the others.
  Buffer<std::int32_t> slots_;
  std::vector<std::int32_t> used_columns_;
};

}  // namespace parlearn::detail::kernel_svm
