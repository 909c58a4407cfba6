#pragma once
// Reading a caller's rows: shifted to float32, packed for the tile, or widened to float64.
#include <cstdint>

#include "kernels/distance_api.hpp"
#include "kernels/rows.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

/// Calls body(pointer to the first row), in the rows' own type.
template <class Body>
void with_values(const DenseRows& rows, const Body& body) {
  rows.floats != nullptr ? body(rows.floats) : body(rows.doubles);
}

inline std::int64_t listed_row(const RowList& list, std::int64_t at) {
  return list.ids != nullptr ? list.ids[at] : list.first + at;
}

/// The values of the list's row `at`. The start of a later one is fetched meanwhile, about 2 KB ahead.
template <class Real>
[[gnu::always_inline]] inline const Real* listed_values(const Real* values, const DenseRows& rows, const RowList& list,
                                                        std::int64_t at) {
  const std::int64_t bytes = rows.cols * sizeof(Real);
  const std::int64_t ahead = at + (bytes <= 128 ? 16 : (bytes <= 512 ? 4 : 1));
  if (ahead < list.count) {
    const char* later = reinterpret_cast<const char*>(values + (listed_row(list, ahead) * rows.stride));
    const std::int64_t fetched = bytes < 1024 ? bytes : 1024;
    for (std::int64_t byte = 0; byte < fetched; byte += 64) __builtin_prefetch(later + byte);
    __builtin_prefetch(later + fetched - 1);
  }
  return values + (listed_row(list, at) * rows.stride);
}

/// What a row is multiplied by: 1, or for unit rows 1 / its length.
template <class Real>
[[gnu::always_inline]] inline double row_factor(const Real* row, const DenseRows& rows) {
  if (!rows.unit) return 1;
  Doubles chains[2] = {};
  std::int64_t col = 0;
  for (; col + kDoubleLanes <= rows.cols; col += kDoubleLanes) {
    const Doubles next = chains[1] + (load_doubles(row + col) * load_doubles(row + col));
    chains[1] = chains[0];
    chains[0] = next;
  }
  double squares = sum(chains[0] + chains[1]);
  for (; col < rows.cols; ++col) squares += double{row[col]} * row[col];
  return squares > 0 ? 1 / __builtin_sqrt(squares) : 0;
}

template <class Real>
[[gnu::always_inline]] inline void shift_row(const Real* row, const DenseRows& rows, const Shift& shift,
                                             float* __restrict out) {
  const std::int64_t cols = rows.cols;
  if constexpr (sizeof(Real) == sizeof(float)) {
    if (shift.narrow_origin != nullptr && !rows.unit) {
      const float* origin = shift.narrow_origin;
      const auto scale = static_cast<float>(shift.scale);
      std::int64_t col = 0;
      for (; col + kLanes <= cols; col += kLanes) store(out + col, (load(row + col) - load(origin + col)) * scale);
      for (; col < cols; ++col) out[col] = (row[col] - origin[col]) * scale;
      return;
    }
  }
  const double factor = row_factor(row, rows);
  for (std::int64_t col = 0; col < cols; ++col) {
    out[col] = static_cast<float>(((row[col] * factor) - shift.origin[col]) * shift.scale);
  }
}

inline void shift_rows(const DenseRows& rows, const RowList& list, const Shift& shift, float* out,
                       std::int64_t out_stride, float* norms) {
  with_values(rows, [=](const auto* values) {
    for (std::int64_t at = 0; at < list.count; ++at) {
      float* shifted = out + (at * out_stride);
      shift_row(listed_values(values, rows, list, at), rows, shift, shifted);
      if (norms != nullptr) norms[at] = dot_rows(shifted, shifted, out_stride);
    }
  });
}

/// In each run of 2 Size lanes: the lower halves of `left` and of `right`, or with Half = 1, the upper ones.
template <int Size, int Half, int... Lane>
[[gnu::always_inline]] inline Vec pair_halves(Vec left, Vec right) {
  constexpr int kWidth = kLanes;
  if constexpr (sizeof...(Lane) < kWidth) {
    constexpr int kNext = sizeof...(Lane);
    constexpr int kSource = ((kNext & Size) != 0 ? kWidth + kNext - Size : kNext) + (Half * Size);
    return pair_halves<Size, Half, Lane..., kSource>(left, right);
  } else {
#ifdef __clang__
    return __builtin_shufflevector(left, right, Lane...);
#else
    using Lanes = std::int32_t __attribute__((vector_size(4 * kLanes)));
    return __builtin_shuffle(left, right, Lanes{Lane...});
#endif
  }
}

/// Transposes each square of 2 Size rows and lanes.
template <int Size = kLanes / 2, int Rows>
[[gnu::always_inline]] inline void transpose_square(Vec (&square)[Rows]) {
#pragma GCC unroll 16
  for (int row = 0; row < Rows; ++row) {
    if ((row & Size) != 0) continue;
    const Vec upper = pair_halves<Size, 1>(square[row], square[row + Size]);
    square[row] = pair_halves<Size, 0>(square[row], square[row + Size]);
    square[row + Size] = upper;
  }
  if constexpr (Size > 1) transpose_square<Size / 2>(square);
}

/// Moves kLanes padded rows into their lanes of a panel, and returns their squared norms.
inline Vec fill_lanes(const float* rows, std::int64_t stride, std::int64_t cols, float* lanes) {
  Vec norms[2] = {};
  for (std::int64_t first = 0; first < cols; first += kLanes) {
    Vec square[kLanes];
#pragma GCC unroll 16
    for (std::int64_t row = 0; row < kLanes; ++row) square[row] = load(rows + (row * stride) + first);
    transpose_square(square);
#pragma GCC unroll 16
    for (std::int64_t col = 0; col < kLanes; ++col) {
      if (first + col >= cols) break;
      store(lanes + ((first + col) * kPanelRows), square[col]);
      norms[col % 2] += square[col] * square[col];
    }
  }
  return norms[0] + norms[1];
}

inline void pack_rows(const DenseRows& rows, const RowList& list, const Shift& shift, float* scratch, float* panels,
                      float* norms) {
  const std::int64_t stride = (rows.cols + kLineFloats - 1) / kLineFloats * kLineFloats;
  with_values(rows, [=](const auto* values) {
    for (std::int64_t first = 0; first < list.count || first % kBlockRows != 0; first += kLanes) {
      for (std::int64_t row = 0; row < kLanes; ++row) {
        float* shifted = scratch + (row * stride);
        if (first + row < list.count) {
          shift_row(listed_values(values, rows, list, first + row), rows, shift, shifted);
        } else {
          for (std::int64_t col = 0; col < stride; col += kLanes) store(shifted + col, Vec{});
        }
      }
      float* lanes = panels + (first / kPanelRows * kPanelRows * rows.cols) + (first % kPanelRows);
      store(norms + first, fill_lanes(scratch, stride, rows.cols, lanes));
    }
  });
}

inline void widen_rows(const DenseRows& rows, const RowList& list, double* out) {
  with_values(rows, [=](const auto* values) {
    for (std::int64_t at = 0; at < list.count; ++at) {
      const auto* row = listed_values(values, rows, list, at);
      const double factor = row_factor(row, rows);
      double* __restrict wide = out + (at * rows.cols);
      for (std::int64_t col = 0; col < rows.cols; ++col) wide[col] = row[col] * factor;
    }
  });
}

inline constexpr DistanceKernels kDistanceKernels{shift_rows, pack_rows, widen_rows};

}  // namespace
}  // namespace parlearn::kernels
