#pragma once
#include "core/dense.hpp"

namespace parlearn::detail {

inline MatrixView<float> all_rows(Matrix& matrix) {
  return {matrix.row(0), matrix.rows(), matrix.cols(), matrix.stride()};
}

}  // namespace parlearn::detail
