#pragma once
// Small dense steps that the blend's two networks share.
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "kernels/dispatch.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// out = left * right. The rows of `right` and `out` are padded to their strides.
inline void multiply_into(MatrixView<const float> left, MatrixView<const float> right, float* out) {
  kernels::active().multiply({left.data(), left.stride(), 1, right.data(), right.stride(), out, right.stride(),
                              left.rows(), right.stride(), left.cols(), false});
}

/// out = left' * right, or out += that.
inline void multiply_transposed_into(MatrixView<const float> left, MatrixView<const float> right, float* out,
                                     bool adds) {
  kernels::active().multiply({left.data(), 1, left.stride(), right.data(), right.stride(), out, right.stride(),
                              left.cols(), right.stride(), left.rows(), adds});
}

/// The dot product of two rows that are zero-padded to `stride`.
inline float padded_dot(const float* left, const float* right, std::int64_t stride) {
  return kernels::active().factorization.dot(left, right, stride);
}

inline void add_scaled(float* to, float weight, const float* from, std::int64_t size) {
  for (std::int64_t at = 0; at < size; ++at) to[at] += weight * from[at];
}

}  // namespace parlearn::detail
