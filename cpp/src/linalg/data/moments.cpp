// Columns' means and variances, from differences that cannot cancel.
#include <algorithm>
#include <numeric>

#include "linalg/data/access.hpp"
#include "linalg/data/sparse_entries.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

// Each of these gives the weighted sums of x - origin, and then those of its square.

// Consecutive short rows are read as one long row, which fills the kernel's vectors and shortens its chains of sums.
std::vector<double> dense_sums(const DataMatrix& matrix, Span<const double> weights, const std::vector<double>& origin,
                               Run& run) {
  constexpr std::int64_t kShortRow = 32;
  const std::int64_t cols = matrix.cols();
  const bool is_contiguous = matrix.row_numbers() == nullptr && data::dense_rows(matrix, 0, 0, 0, cols).stride == cols;
  const std::int64_t fold = is_contiguous && weights.empty() && cols < kShortRow ? 16 : 1;
  const std::int64_t width = fold * cols;
  std::vector<double> center(width);
  for (std::int64_t at = 0; at < width; ++at) center[at] = origin[at % cols];
  const auto add = [&](std::int64_t begin, std::int64_t end, std::int64_t rows_in_one, double* sums) {
    kernels::DenseData rows = data::dense_rows(matrix, begin, end, 0, rows_in_one * cols);
    rows.stride *= rows_in_one;
    rows.center = center.data();
    kernels::active().data->add_moments(rows, weights.empty() ? nullptr : weights.data() + begin, sums, sums + width);
  };
  std::vector<double> folded(2 * width);
  const std::int64_t n_long = matrix.rows() / fold;
  const data::AddRows add_rows = [&](std::int64_t begin, std::int64_t end, double* sums) {
    add(begin, end, fold, sums);
  };
  data::sum_over_rows(n_long, 8 + static_cast<double>(width), 64, add_rows, folded.data(), 2 * width, run);
  add(n_long * fold, matrix.rows(), 1, folded.data());
  std::vector<double> total(2 * cols);
  for (std::int64_t at = 0; at < width; ++at) {
    total[at % cols] += folded[at];
    total[cols + (at % cols)] += folded[width + at];
  }
  return total;
}

std::vector<double> sparse_sums(const DataMatrix& matrix, Span<const double> weights, const std::vector<double>& origin,
                                double all_weight, Run& run) {
  struct Column {
    double sum, square, weight, count;
  };
  const std::int64_t cols = matrix.cols();
  Buffer<double> stored(4 * cols);
  const data::AddRows add_rows = [&](std::int64_t begin, std::int64_t end, double* sums) {
    data::SparseEntries entries(matrix);
    for (std::int64_t row = begin; row < end; ++row) {
      const double weight = data::weight_of(weights, row);
      if (weight == 0) continue;
      entries.for_each_unordered(row, [&](std::int64_t col, double value) {
        const double term = weight * (value - origin[col]);
        sums[4 * col] += term;
        sums[(4 * col) + 1] += term * (value - origin[col]);
        sums[(4 * col) + 2] += weight;
        sums[(4 * col) + 3] += 1;
      });
    }
  };
  const double row_size = data::mean_row_size(matrix);
  data::sum_over_rows(matrix.rows(), 20 + (12 * row_size), 2 * static_cast<double>(stored.size()) / row_size, add_rows,
                      stored.data(), stored.size(), run);
  const auto n_weighed = static_cast<double>(matrix.rows() - std::count(weights.begin(), weights.end(), 0.0));
  std::vector<double> total(2 * cols);
  for (std::int64_t col = 0; col < cols; ++col) {
    const Column column{stored[4 * col], stored[(4 * col) + 1], stored[(4 * col) + 2], stored[(4 * col) + 3]};
    const double of_zeros = column.count == n_weighed ? 0 : std::max(0.0, all_weight - column.weight);
    total[col] = column.sum - (of_zeros * origin[col]);
    total[cols + col] = column.square + (of_zeros * origin[col] * origin[col]);
  }
  return total;
}

}  // namespace

// The origin is the heaviest row. Its own share of the variance bounds what can cancel: at worst a factor of rows().
ColumnMoments DataMatrix::moments(Span<const double> weights, Run& run) const {
  const double weight =
      weights.empty() ? static_cast<double>(rows()) : std::accumulate(weights.begin(), weights.end(), 0.0);
  ColumnMoments result{weight, std::vector<double>(cols()), std::vector<double>(cols())};
  if (weight == 0) return result;
  const std::int64_t heaviest = std::max_element(weights.begin(), weights.end()) - weights.begin();
  RowReader(features_).for_each(data::stored_row(*this, heaviest),
                                [&](std::int64_t col, double value) { result.means[col] = value; });
  const std::vector<double> sums = is_sparse() ? sparse_sums(*this, weights, result.means, weight, run)
                                               : dense_sums(*this, weights, result.means, run);
  for (std::int64_t col = 0; col < cols(); ++col) {
    const double shift = sums[col] / weight;
    result.means[col] += shift;
    result.variances[col] = std::max((sums[cols() + col] / weight) - (shift * shift), 0.0);  // keeps a NaN
  }
  return result;
}

ColumnMoments pool_moments(ColumnMoments own, Run& run) {
  Ranks& ranks = run.ranks();
  if (ranks.is_single()) return own;
  const auto cols = static_cast<std::int64_t>(own.means.size());
  const std::vector<double> weights = ranks.allgather(own.weight);
  ColumnMoments all{std::accumulate(weights.begin(), weights.end(), 0.0), own.means, std::vector<double>(cols)};
  if (all.weight == 0) return all;
  ranks.broadcast(all.means.data(), cols,
                  static_cast<int>(std::max_element(weights.begin(), weights.end()) - weights.begin()));
  const double share = own.weight / all.weight;
  std::vector<double> sums(2 * cols);
  for (std::int64_t col = 0; col < cols; ++col) {
    const double gap = own.means[col] - all.means[col];
    sums[col] = share * gap;
    sums[cols + col] = share * (own.variances[col] + (gap * gap));
  }
  ranks.sum(sums.data(), 2 * cols);
  for (std::int64_t col = 0; col < cols; ++col) {
    all.means[col] += sums[col];
    all.variances[col] = std::max(0.0, sums[cols + col] - (sums[col] * sums[col]));
  }
  return all;
}

}  // namespace parlearn::detail
