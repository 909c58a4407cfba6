#pragma once
// Loops over padded factor rows.
#include <cstdint>

#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr std::int64_t kLineFloats = 16;

/// A row's length. Known at compile time (Stride > 0), loops unroll and rows stay in registers.
template <std::int64_t Stride>
struct Width {
  static constexpr std::int64_t kFixed = Stride;
  std::int64_t runtime;
  [[nodiscard]] std::int64_t floats() const { return Stride > 0 ? Stride : runtime; }
};

/// Calls body(Width), with a compile-time width for strides up to 128.
template <std::int64_t Stride = 128, class Body>
auto with_width(std::int64_t stride, const Body& body) {
  if constexpr (Stride == 0) {
    return body(Width<0>{stride});
  } else {
    return stride == Stride ? body(Width<Stride>{stride}) : with_width<Stride - kLineFloats>(stride, body);
  }
}

template <class W>
[[gnu::always_inline]] inline float dot(const float* left, const float* right, W width) {
  // Two chains of additions, since one would leave the multiplier waiting.
  Vec chains[2] = {load(left) * load(right), Vec{}};
  const std::int64_t size = width.floats();
#pragma GCC unroll 32
  for (std::int64_t at = kLanes; at < size; at += kLanes) {
    const Vec next = chains[1] + (load(left + at) * load(right + at));
    chains[1] = chains[0];
    chains[0] = next;
  }
  return sum(chains[0] + chains[1]);
}

inline float dot_rows(const float* left, const float* right, std::int64_t stride) {
  return dot(left, right, Width<0>{stride});
}

template <class W>
[[gnu::always_inline]] inline void copy_row(const float* from, float* to, W width) {
  const std::int64_t size = width.floats();
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < size; at += kLanes) store(to + at, load_once(from + at));
}

/// to += weight * from
template <class W>
[[gnu::always_inline]] inline void add_scaled(float* to, float weight, const float* from, W width) {
  const std::int64_t size = width.floats();
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < size; at += kLanes) store(to + at, load(to + at) + (weight * load(from + at)));
}

template <int ForWriting, class W>
[[gnu::always_inline]] inline void prefetch_row(const float* row, W width) {
  const std::int64_t size = width.floats();
#pragma GCC unroll 8
  for (std::int64_t at = 0; at < size; at += kLineFloats) __builtin_prefetch(row + at, ForWriting);
}

}  // namespace
}  // namespace parlearn::kernels
