#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Floats in a cache line, and a multiple of every vector width.
inline constexpr std::int64_t kRowPadding = 16;

constexpr std::int64_t padded(std::int64_t cols) { return (cols + kRowPadding - 1) / kRowPadding * kRowPadding; }

/// A zeroed row-major matrix whose rows are whole cache lines. The padding stays zero, so kernels need no tail loop.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::int64_t rows, std::int64_t cols) : values_(rows * padded(cols)), rows_(rows), cols_(cols) {}

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }
  [[nodiscard]] std::int64_t stride() const { return padded(cols_); }
  [[nodiscard]] float* row(std::int64_t index) { return values_.data() + (index * stride()); }
  [[nodiscard]] const float* row(std::int64_t index) const { return values_.data() + (index * stride()); }
  [[nodiscard]] MatrixView<const float> view() const { return {values_.data(), rows_, cols_, stride()}; }

 private:
  Buffer<float> values_;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
};

inline MatrixView<float> all_rows(Matrix& matrix) {
  return {matrix.row(0), matrix.rows(), matrix.cols(), matrix.stride()};
}

}  // namespace parlearn::detail
