#include "linear/least_squares/normal_matrices.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/data/access.hpp"
#include "linalg/data/gram.hpp"

namespace parlearn::detail::least_squares {
namespace {

// The targets are appended as further columns of dense data, which saves a pass. They are scaled to suit float.
template <class Real>
void multiply_with_targets(const Problem& problem, NormalMatrices& out, Run& run) {
  const std::int64_t size = problem.cols();
  const std::int64_t all = size + problem.n_targets();
  require_memory(8.0 * static_cast<double>(all) * static_cast<double>(size), "the Gram matrix");
  out.gram = DenseMatrix<double>(all, size);
  std::vector<double> units(problem.n_targets());
  std::vector<double> scales(units.size());
  for (std::size_t at = 0; at < units.size(); ++at) {
    const double length = problem.target_sizes[at] * std::sqrt(problem.total_weight());
    units[at] = length > 0 ? length : 1;
    scales[at] = 1 / units[at];
  }
  const data::WriteTerms<Real> write = [&](std::int64_t begin, std::int64_t end, MatrixView<Real> to) {
    const double* weights = problem.weights.empty() ? nullptr : problem.weights.data() + begin;
    data::block_kernels<Real>().pack(data::dense_rows(problem.data, begin, end, 0, size), weights, to.data(),
                                     to.stride());
    const auto write_target = [&](std::int64_t row, std::int64_t target, double root_weight) {
      to(row - begin, size + target) = static_cast<Real>(scales[target] * root_weight * problem.target(row, target));
    };
    // The inner loop is the longer one.
    const std::int64_t count = problem.n_targets();
    for (std::int64_t target = 0; count < 8 && target < count; ++target) {
      for (std::int64_t row = begin; row < end; ++row) write_target(row, target, problem.root_weight(row));
    }
    for (std::int64_t row = begin; count >= 8 && row < end; ++row) {
      const double root_weight = problem.root_weight(row);
      for (std::int64_t target = 0; target < count; ++target) write_target(row, target, root_weight);
    }
  };
  data::add_outer_products(problem.rows(), write, out.gram, run);
  run.for_ranges(size, size > 256 ? 32 : size, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < all; ++row) {
      for (std::int64_t col = begin; col < std::min(end, row); ++col) {
        if (row < size) out.gram(col, row) = out.gram(row, col);
        if (row >= size) out.correlations(col, row - size) = units[row - size] * out.gram(row, col);
      }
    }
  });
}

void correlate(const Problem& problem, MatrixView<double> out, Run& run) {
  const std::int64_t count = problem.n_targets();
  const std::int64_t stride = data::working_width<double>(count);
  require_memory(8.0 * static_cast<double>(problem.rows()) * static_cast<double>(stride), "the weighted targets");
  Buffer<double> storage(problem.rows() * stride);
  const MatrixView<double> weighted(storage.data(), problem.rows(), count, stride);
  run.for_ranges(problem.rows(), grain_for(count), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t at = 0; at < count; ++at) weighted(row, at) = problem.weight(row) * problem.target(row, at);
    }
  });
  problem.data.multiply_transposed<double>(as_input(weighted), out, run);
}

}  // namespace

NormalMatrices columns_gram(const Problem& problem, GramPrecision precision, Run& run) {
  NormalMatrices out{{}, problem.cols(), {problem.cols(), problem.n_targets()}};
  if (problem.data.is_sparse()) {
    out.gram = problem.data.gram(problem.weights, precision, run);
    correlate(problem, out.correlations, run);
  } else if (precision == GramPrecision::kFloat) {
    multiply_with_targets<float>(problem, out, run);
  } else {
    multiply_with_targets<double>(problem, out, run);
  }
  for (std::int64_t col = 0; col < out.size; ++col) {
    if (problem.squares[col] > 0) continue;
    for (std::int64_t other = 0; other < out.size; ++other) out.gram(col, other) = out.gram(other, col) = 0;
    out.gram(col, col) = 1;
    std::fill_n(out.correlations.row(col), problem.n_targets(), 0.0);
  }
  return out;
}

NormalMatrices rows_gram(const Problem& problem, GramPrecision precision, Run& run) {
  const std::int64_t size = problem.rows();
  NormalMatrices out{problem.data.row_gram(precision, run), size, {}};
  std::vector<double> roots(size);
  for (std::int64_t row = 0; row < size; ++row) roots[row] = problem.root_weight(row);
  const double trace = std::accumulate(problem.squares.begin(), problem.squares.end(), 0.0);
  out.null_shift = problem.fit_intercept ? trace / static_cast<double>(size) : 0;
  const double lift = out.null_shift / problem.total_weight();
  run.for_ranges(size, grain_for(size), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      double* values = out.gram.row(row);
      for (std::int64_t col = 0; col < size; ++col) values[col] = roots[row] * roots[col] * (values[col] + lift);
    }
  });
  return out;
}

}  // namespace parlearn::detail::least_squares
