#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// out = left * right, where left is rows x depth with any strides, and right is depth x cols, row-major.
/// `cols` fills whole cache lines. Nothing is packed, so `right` should fit the second-level cache.
template <class Real>
struct ProductOf {
  const Real* left;
  std::int64_t left_row_stride;
  std::int64_t left_depth_stride;
  const Real* right;
  std::int64_t right_stride;
  Real* out;
  std::int64_t out_stride;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t depth;
  bool adds;  ///< Add to `out` rather than overwrite it.
};

using Product = ProductOf<float>;

}  // namespace parlearn::kernels
