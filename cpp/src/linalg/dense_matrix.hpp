#pragma once
// The general dense matrix of float or double, views of its parts, and its products.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/krylov_api.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

template <class Real>
constexpr std::int64_t padded_cols(std::int64_t cols) {
  return (cols + kernels::kLineValues<Real> - 1) / kernels::kLineValues<Real> * kernels::kLineValues<Real>;
}

/// A zeroed row-major matrix that owns its storage. Its rows are padded to whole cache lines.
template <class Real>
class DenseMatrix : public MatrixView<Real> {
 public:
  DenseMatrix() = default;
  DenseMatrix(std::int64_t rows, std::int64_t cols) : storage_(rows * padded_cols<Real>(cols)) {
    MatrixView<Real>::operator=({storage_.data(), rows, cols, padded_cols<Real>(cols)});
  }

 private:
  Buffer<Real> storage_;
};

template <class Real>
MatrixView<Real> rows_of(MatrixView<Real> matrix, std::int64_t begin, std::int64_t end) {
  return {matrix.row(begin), end - begin, matrix.cols(), matrix.stride()};
}

template <class Real>
MatrixView<Real> columns_of(MatrixView<Real> matrix, std::int64_t first, std::int64_t count) {
  return {matrix.data() + first, matrix.rows(), count, matrix.stride()};
}

template <class Real>
MatrixView<const Real> as_input(MatrixView<Real> matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.stride()};
}

/// Fills `to` from the top left of `from`.
template <class From, class To>
void copy_matrix(MatrixView<From> from, MatrixView<To> to) {
  for (std::int64_t row = 0; row < to.rows(); ++row) std::copy_n(from.row(row), to.cols(), to.row(row));
}

/// The same in parallel.
template <class To, class From>
void parallel_copy(MatrixView<From> from, MatrixView<To> to, Run& run) {
  run.for_ranges(to.rows(), grain_for(to.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    copy_matrix(rows_of(from, begin, end), rows_of(to, begin, end));
  });
}

template <class To, class From>
DenseMatrix<To> copy_as(MatrixView<From> from, Run& run) {
  DenseMatrix<To> to(from.rows(), from.cols());
  parallel_copy(from, to, run);
  return to;
}

template <class Real>
const kernels::ChebyshevKernels<Real>& dense_kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return kernels::active().krylov->floats;
  } else {
    return kernels::active().krylov->doubles;
  }
}

/// out = left right, or out += that. Here and below, `right` and `out` are used to the end of a cache line's worth.
template <class Left, class Real>
void multiply(MatrixView<Left> left, MatrixView<Real> right, MatrixView<Real> out, bool adds = false) {
  dense_kernels<Real>().multiply({left.data(), left.stride(), 1, right.data(), right.stride(), out.data(), out.stride(),
                                  left.rows(), padded_cols<Real>(right.cols()), left.cols(), adds});
}

/// out = left' right.
template <class Real>
void multiply_transposed(MatrixView<Real> left, MatrixView<Real> right, MatrixView<Real> out) {
  dense_kernels<Real>().multiply({left.data(), 1, left.stride(), right.data(), right.stride(), out.data(), out.stride(),
                                  left.cols(), padded_cols<Real>(right.cols()), left.rows(), false});
}

/// Tall matrices are worked on in strips of this many rows, which stay in the cache from one product to the next.
inline constexpr std::int64_t kStripRows = 96;

/// Runs work(begin, end, thread) on each strip of `size` rows. A row costs about `row_cost` cycles.
void for_strips(std::int64_t size, std::int64_t row_cost, Run& run,
                const std::function<void(std::int64_t, std::int64_t, int)>& work);

/// Adds up the rows x cols matrices that write_term(begin, end, thread, term) gives for the strips.
template <class Real>
DenseMatrix<double> sum_strips(
    std::int64_t size, std::int64_t row_cost, std::int64_t rows, std::int64_t cols, Run& run,
    const std::function<void(std::int64_t, std::int64_t, int, MatrixView<Real>)>& write_term);

/// left' right, for tall matrices.
template <class Real>
DenseMatrix<double> inner_products(MatrixView<Real> left, MatrixView<Real> right, Run& run) {
  return sum_strips<Real>(left.rows(), left.cols() * right.cols() / 4, left.cols(), right.cols(), run,
                          [&](std::int64_t begin, std::int64_t end, int /*thread*/, MatrixView<Real> term) {
                            multiply_transposed(rows_of(left, begin, end), rows_of(right, begin, end), term);
                          });
}

/// target += left right, for a tall `left` and `target`.
template <class Real>
void add_product(MatrixView<Real> left, MatrixView<Real> right, MatrixView<Real> target, Run& run) {
  for_strips(left.rows(), left.cols() * right.cols() / 4, run, [&](std::int64_t begin, std::int64_t end, int) {
    multiply(rows_of(left, begin, end), right, rows_of(target, begin, end), true);
  });
}

/// left right, for a tall `left`.
inline DenseMatrix<double> tall_product(MatrixView<double> left, MatrixView<double> right, Run& run) {
  DenseMatrix<double> product(left.rows(), right.cols());
  add_product<double>(left, right, product, run);
  return product;
}

}  // namespace parlearn::detail
