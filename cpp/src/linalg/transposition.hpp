#pragma once
#include <algorithm>
#include <cstdint>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Calls visit(row, col) on every entry of a matrix, in parallel and by tiles, so that it may also walk a transpose.
template <class Visit>
void for_tiled_entries(std::int64_t rows, std::int64_t cols, Run& run, const Visit& visit) {
  constexpr std::int64_t kSide = 16;
  run.for_ranges(rows, kSide * grain_for(1 + (kSide * cols)), [&](std::int64_t begin, std::int64_t end, int) {
    for (std::int64_t top = begin; top < end; top += kSide) {
      const std::int64_t bottom = std::min(end, top + kSide);
      for (std::int64_t col = 0; col < cols; ++col) {
        for (std::int64_t row = top; row < bottom; ++row) visit(row, col);
      }
    }
  });
}

/// to = from'.
inline void transpose(MatrixView<const double> from, MatrixView<double> to, Run& run) {
  for_tiled_entries(to.rows(), to.cols(), run,
                    [=](std::int64_t row, std::int64_t col) { to(row, col) = from(col, row); });
}

}  // namespace parlearn::detail
