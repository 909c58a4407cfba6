#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// out = left * right, where left is rows x depth with any strides, and right is depth x cols, row-major.
/// `cols` is a multiple of 16. Nothing is packed, so `right` should fit the second-level cache.
struct Product {
  const float* left;
  std::int64_t left_row_stride;
  std::int64_t left_depth_stride;
  const float* right;
  std::int64_t right_stride;
  float* out;
  std::int64_t out_stride;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t depth;
  bool adds;  ///< Add to `out` rather than overwrite it.
};

}  // namespace parlearn::kernels
