#pragma once
#include <cstdint>

#include "linalg/orthogonal/reflection.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail::orthogonal {

/// Takes from a row its parts along the orthonormal rows before it, and returns the squared length that is left.
/// The second pass removes what the first one's rounding left behind.
inline double remove_earlier_rows(MatrixView<double> rows, std::int64_t index) {
  double* row = rows.row(index);
  for (int pass = 0; pass < 2; ++pass) {
    for (std::int64_t earlier = 0; earlier < index; ++earlier) {
      add_multiple(row, -dot(row, rows.row(earlier), rows.cols()), rows.row(earlier), rows.cols());
    }
  }
  return dot(row, row, rows.cols());
}

}  // namespace parlearn::detail::orthogonal
