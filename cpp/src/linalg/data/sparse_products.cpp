// Sparse data times a block. Only the round trip takes the centre into account.
#include <algorithm>
#include <numeric>

#include "linalg/data/access.hpp"

namespace parlearn::detail::data {
namespace {

constexpr std::int64_t kRowCost = 4;  // in stored values

// Where the task'th of n_tasks ranges of about equal work starts.
std::int64_t first_row_of(const DataMatrix& matrix, std::int64_t task, std::int64_t n_tasks) {
  if (matrix.row_numbers() != nullptr || task == n_tasks) return matrix.rows() * task / n_tasks;
  const IndexSpan& offsets = std::get<SparseView>(matrix.features().view()).offsets;
  const std::int64_t work_before = (matrix.stored() + (kRowCost * matrix.rows())) / n_tasks * task;
  std::int64_t low = 0;
  for (std::int64_t high = matrix.rows(); low < high;) {
    const std::int64_t middle = (low + high) / 2;
    if (offsets[middle] + (kRowCost * middle) < work_before) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

template <class Real>
void multiply_sparse(const DataMatrix& matrix, MatrixView<const Real> in, MatrixView<Real> out, Run& run) {
  const std::int64_t width = working_width<Real>(in.cols());
  const std::int64_t n_tasks = 1 + ((matrix.stored() + (kRowCost * matrix.rows())) * (1 + (width / 8)) >> 16);
  const bool writes_in_place = out.cols() == width && out.stride() == width;
  std::vector<Buffer<Real>> strips(run.threads());
  run.for_each(n_tasks, [&](std::int64_t task, int thread) {
    if (!writes_in_place && strips[thread].empty()) strips[thread] = Buffer<Real>(kStripRows * width);
    const std::int64_t last = first_row_of(matrix, task + 1, n_tasks);
    for (std::int64_t begin = first_row_of(matrix, task, n_tasks); begin < last; begin += kStripRows) {
      const std::int64_t end = std::min(last, begin + kStripRows);
      Real* to = writes_in_place ? out.row(begin) : strips[thread].data();
      if (width > 1) {
        block_kernels<Real>().gather(sparse_rows(matrix, begin, end), in.data(), in.stride(), width, to);
      } else if constexpr (std::is_same_v<Real, double>) {
        kernels::active().data->sparse_dots(sparse_rows(matrix, begin, end), in.data(), to);
      }
      if (!writes_in_place) {
        copy_matrix(MatrixView<Real>(to, end - begin, width), rows_of(out, begin, end));
      }
    }
  });
}

template <class Real>
void scatter_sparse(const DataMatrix& matrix, MatrixView<const Real> in, MatrixView<Real> out, Run& run) {
  const std::int64_t width = working_width<Real>(in.cols()) == 1 ? 1 : padded_cols<double>(in.cols());
  const AddRows add_rows = [&](std::int64_t begin, std::int64_t end, double* sums) {
    if (width > 1) {
      block_kernels<Real>().scatter(sparse_rows(matrix, begin, end), in.row(begin), in.stride(), width, sums);
    } else if constexpr (std::is_same_v<Real, double>) {
      kernels::active().data->add_sparse_rows(sparse_rows(matrix, begin, end), in.row(begin), sums);
    }
  };
  Buffer<double> total(matrix.cols() * width);
  const double row_size = mean_row_size(matrix);
  sum_over_rows(matrix.rows(), (row_size + kRowCost) * (3 + (static_cast<double>(width) / 2)),
                2 * static_cast<double>(total.size()) / row_size, add_rows, total.data(), total.size(), run);
  run.for_ranges(matrix.cols(), grain_for(width), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    copy_matrix(MatrixView<double>(total.data() + (begin * width), end - begin, width), rows_of(out, begin, end));
  });
}

double round_trip_sparse(const DataMatrix& matrix, const double* in, const ScoreStep<double>& step,
                         MatrixView<double> out, Run& run) {
  const std::int64_t cols = matrix.cols();
  const double* center = matrix.center();
  const double shift = center != nullptr ? std::inner_product(in, in + cols, center, 0.0) : 0;
  // The sum after the columns' is that of the scores.
  const AddRowsAndScalar add_rows = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
    const kernels::SparseData rows = sparse_rows(matrix, begin, end);
    std::vector<double> scores(end - begin);
    kernels::active().data->sparse_dots(rows, in, scores.data());
    for (double& score : scores) score -= shift;
    const double scalar = step(begin, end, {scores.data(), end - begin, 1}, thread);
    kernels::active().data->add_sparse_rows(rows, scores.data(), sums);
    sums[cols] += std::reduce(scores.begin(), scores.end());
    return scalar;
  };
  Buffer<double> total(cols + 1);
  const double row_size = mean_row_size(matrix);
  const double scalar =
      sum_over_rows(matrix.rows(), 6 * (row_size + kRowCost), 4 * static_cast<double>(cols) / row_size, add_rows,
                    total.data(), total.size(), run);
  run.for_ranges(cols, grain_for(1), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t col = begin; col < end; ++col) {
      out(col, 0) = total[col] - (center != nullptr ? center[col] * total[cols] : 0);
    }
  });
  return scalar;
}

template void multiply_sparse(const DataMatrix&, MatrixView<const float>, MatrixView<float>, Run&);
template void multiply_sparse(const DataMatrix&, MatrixView<const double>, MatrixView<double>, Run&);
template void scatter_sparse(const DataMatrix&, MatrixView<const float>, MatrixView<float>, Run&);
template void scatter_sparse(const DataMatrix&, MatrixView<const double>, MatrixView<double>, Run&);

}  // namespace parlearn::detail::data
