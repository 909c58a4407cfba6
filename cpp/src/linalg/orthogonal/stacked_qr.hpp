#pragma once
#include <cstdint>
#include <functional>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail::orthogonal {

/// [R C], for the rows [A B] that have been stacked so far: A = Q R with R upper triangular, and C = Q'B.
/// So |A x - B| and |R x - C| have the same minimisers. The bits do not depend on the threads.
class StackedQr {
 public:
  /// Writes rows [begin, end) of [A B] to `to`, which is zeroed.
  using WriteRows = std::function<void(std::int64_t begin, std::int64_t end, MatrixView<double> to)>;

  /// A has `size` columns, and B `n_targets`.
  StackedQr(std::int64_t size, std::int64_t n_targets);
  static StackedQr of(std::int64_t n_rows, std::int64_t size, std::int64_t n_targets, const WriteRows& write, Run& run);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t n_targets() const { return cols_ - size_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] MatrixView<double> rows() { return {values_.data(), size_, cols_, stride_}; }
  [[nodiscard]] MatrixView<const double> rows() const { return {values_.data(), size_, cols_, stride_}; }

  /// Stacks the rows of value * I, with targets of 0.
  void add_diagonal(double value, Run& run);

  /// Stacks rows of stride() values, which are left holding Q. Gives what multiply_by_q needs besides.
  Buffer<double> add_keeping_q(MatrixView<double> added, Run& run);
  /// out = Q vector, where those rows were the only ones stacked. It overwrites `vector`.
  static void multiply_by_q(MatrixView<const double> added, const Buffer<double>& weights, double* vector, double* out);

 private:
  class Sweep;
  void add_triangle(StackedQr& other, const Sweep& sweep);

  std::int64_t size_;
  std::int64_t cols_;
  std::int64_t stride_;
  Buffer<double> values_;
};

}  // namespace parlearn::detail::orthogonal
