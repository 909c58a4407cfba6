#pragma once
// A DataMatrix as its kernels see it, and the passes over its rows that several operations share.
#include <cstdint>
#include <functional>
#include <type_traits>
#include <vector>

#include "kernels/data_api.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/data_matrix.hpp"

namespace parlearn::detail::data {

template <class Real>
const kernels::DataBlockKernels<Real>& block_kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return kernels::active().data->floats;
  } else {
    return kernels::active().data->doubles;
  }
}

inline std::int64_t ceil_div(std::int64_t size, std::int64_t piece) { return (size + piece - 1) / piece; }

/// The row of features() that is this row of the matrix.
inline std::int64_t stored_row(const DataMatrix& matrix, std::int64_t row) {
  return matrix.row_numbers() != nullptr ? matrix.row_numbers()[row] : row;
}

inline double weight_of(Span<const double> weights, std::int64_t row) { return weights.empty() ? 1 : weights[row]; }

/// Rows [begin, end), in `count` columns from `first` on.
kernels::DenseData dense_rows(const DataMatrix& matrix, std::int64_t begin, std::int64_t end, std::int64_t first,
                              std::int64_t count);
kernels::SparseData sparse_rows(const DataMatrix& matrix, std::int64_t begin, std::int64_t end);

/// Adds the terms of rows [begin, end) to `sums`.
using AddRows = std::function<void(std::int64_t begin, std::int64_t end, double* sums)>;

/// Overwrites `size` values at `total` with the sum over `rows` rows. A row takes `row_cycles`, and parts are at least
/// `min_rows` long, which bounds their memory.
void sum_over_rows(std::int64_t rows, double row_cycles, double min_rows, const AddRows& add_rows, double* total,
                   std::int64_t size, Run& run);

/// The same, where the rows also give their share of a scalar, whose sum is returned.
using AddRowsAndScalar = std::function<double(std::int64_t begin, std::int64_t end, double* sums, int thread)>;
double sum_over_rows(std::int64_t rows, double row_cycles, double min_rows, const AddRowsAndScalar& add_rows,
                     double* total, std::int64_t size, Run& run);

/// The mean number of values in a row, and at least 1.
double mean_row_size(const DataMatrix& matrix);

template <class Real>
void multiply_dense(const DataMatrix& matrix, MatrixView<const Real> in, MatrixView<Real> out, Run& run);
template <class Real>
void multiply_sparse(const DataMatrix& matrix, MatrixView<const Real> in, MatrixView<Real> out, Run& run);
template <class Real>
void scatter_sparse(const DataMatrix& matrix, MatrixView<const Real> in, MatrixView<Real> out, Run& run);

/// out = X' step(X in) for one vector, centre included, reading each row once. It returns the steps' sum.
double round_trip_sparse(const DataMatrix& matrix, const double* in, const ScoreStep<double>& step,
                         MatrixView<double> out, Run& run);

/// out = X' in; or with a step, X' step(X in), which returns the steps' sum.
template <class Real>
double accumulate_dense(const DataMatrix& matrix, MatrixView<const Real> in, const ScoreStep<Real>& step,
                        MatrixView<Real> out, Run& run);

/// Can accumulate_dense take a step without leaving cores idle or rows out of the cache?
bool suits_one_pass(const DataMatrix& matrix, std::int64_t block_cols);

/// The functions above take `in` as one contiguous vector of doubles, or with rows of this many readable values.
template <class Real>
std::int64_t working_width(std::int64_t cols) {
  return cols == 1 && std::is_same_v<Real, double> ? 1 : padded_cols<Real>(cols);
}

}  // namespace parlearn::detail::data
