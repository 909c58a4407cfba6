// Orthogonal transformations turn the problem into a square one with the same singular values and minimisers.
#include <algorithm>
#include <utility>

#include "linalg/orthogonal/column_solves.hpp"
#include "linalg/orthogonal/reflection.hpp"
#include "linalg/orthogonal/singular_values.hpp"
#include "linalg/orthogonal/stacked_qr.hpp"
#include "linear/least_squares/fields.hpp"
#include "linear/least_squares/problem.hpp"

namespace parlearn::detail::least_squares {
namespace {

using orthogonal::StackedQr;

void write_targets(const Problem& problem, std::int64_t begin, MatrixView<double> rows) {
  const std::int64_t first = rows.cols() - problem.n_targets();
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    for (std::int64_t target = 0; target < problem.n_targets(); ++target) {
      rows(row, first + target) = problem.root_weight(begin + row) * problem.target(begin + row, target);
    }
  }
}

// Writes (S X)' to the first rows of `to`.
void write_columns(const Problem& problem, MatrixView<double> to, Run& run) {
  run.for_ranges(problem.rows(), 8, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    problem.write_rows(begin, end, to.data() + begin, 1, to.stride());
  });
}

StackedQr with_penalty(const StackedQr& square, const TargetGroup& group, Run& run) {
  const std::int64_t size = square.size();
  StackedQr own(size, group.size());
  for (std::int64_t row = 0; row < size; ++row) {
    std::copy_n(square.rows().row(row), size, own.rows().row(row));
    for (std::int64_t at = 0; at < group.size(); ++at)
      own.rows()(row, size + at) = square.rows()(row, size + group.targets[at]);
  }
  if (group.alpha > 0) own.add_diagonal(std::sqrt(group.alpha), run);
  return own;
}

// The triangle's columns, then `count` of its targets from `first`.
DenseMatrix<double> columns_of(const StackedQr& square, std::int64_t first, std::int64_t count) {
  const std::int64_t size = square.size();
  DenseMatrix<double> columns(size + count, size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = row; col < size; ++col) columns(col, row) = square.rows()(row, col);
    for (std::int64_t at = 0; at < count; ++at) columns(size + at, row) = square.rows()(row, size + first + at);
  }
  return columns;
}

// Records the spectrum, and solves again if the cutoff takes singular values that rounding did not.
void apply_cutoff(const Problem& problem, const StackedQr& square, std::int64_t rank, MatrixView<double> solutions,
                  LinearState& state, Run& run) {
  const std::int64_t size = square.size();
  std::vector<double> values = orthogonal::singular_values({square.rows().data(), size, size, square.stride()}, run);
  const double least = problem.cutoff.value_or(0) * values[0];
  const std::int64_t n_above = std::count_if(values.begin(), values.end(), [=](double value) { return value > least; });
  if (least > 0 && n_above < rank) {
    orthogonal::solve_truncated(square.rows(), least, solutions, run);
    rank = n_above;
    state.solver = "svd";
  }
  state.findings[kSingularValues] = std::move(values);
  state.findings[kRank] = {static_cast<double>(rank)};
}

// A row for each of the group's targets.
DenseMatrix<double> solve_square(const Problem& problem, const StackedQr& square, const TargetGroup& group,
                                 const std::vector<double>& noise, LinearState& state, Run& run) {
  const StackedQr own = with_penalty(square, group, run);
  DenseMatrix<double> solutions(group.size(), own.size());
  if (problem.positive) {
    for (std::int64_t at = 0; at < group.size(); ++at) {
      state.converged &= orthogonal::solve_nonnegative(columns_of(own, at, 1), noise, solutions.row(at), run);
    }
    return solutions;
  }
  const std::int64_t rank = orthogonal::solve_shortest(columns_of(own, 0, group.size()), noise, solutions, run);
  if (problem.finds_spectrum) apply_cutoff(problem, own, rank, solutions, state, run);
  return solutions;
}

void solve_tall(const Problem& problem, LinearState& state, Run& run) {
  const StackedQr::WriteRows write = [&](std::int64_t begin, std::int64_t end, MatrixView<double> to) {
    problem.write_rows(begin, end, to.data(), to.stride(), 1);
    write_targets(problem, begin, to);
  };
  const StackedQr square = StackedQr::of(problem.rows(), problem.cols(), problem.n_targets(), write, run);
  for (const TargetGroup& group : problem.groups) {
    const DenseMatrix<double> solutions =
        solve_square(problem, square, group, problem.noise(group.alpha == 0), state, run);
    for (std::int64_t at = 0; at < group.size(); ++at) {
      std::copy_n(solutions.row(at), problem.cols(), state.coef_rows().row(group.targets[at]));
    }
  }
}

// Q mixes the columns, and so their noise. That of storage is taken from a typical one, or a column in large units
// would drown the others.
double mixed_noise(const Problem& problem, bool counts_storage) {
  const std::vector<double> sums = problem.noise(false);
  std::vector<double> all = problem.noise(counts_storage);
  const auto middle = all.begin() + (problem.cols() / 2);
  std::nth_element(all.begin(), middle, all.end());
  const double spread = std::sqrt(static_cast<double>(problem.cols()) / static_cast<double>(problem.rows()));
  return std::max(orthogonal::norm(sums.data(), problem.cols()), *middle * spread);
}

// With (S X)' = Q R, the shortest w is Q z, where z solves the problem that has R' for its data.
void solve_wide(const Problem& problem, LinearState& state, Run& run) {
  const std::int64_t size = problem.rows();
  StackedQr factor(size, 0);
  require_memory(8.0 * static_cast<double>(problem.cols()) * static_cast<double>(factor.stride()), "a copy of X");
  Buffer<double> storage(problem.cols() * factor.stride());
  const MatrixView<double> columns(storage.data(), problem.cols(), size, factor.stride());
  write_columns(problem, columns, run);
  const Buffer<double> weights = factor.add_keeping_q(columns, run);
  const StackedQr::WriteRows write = [&](std::int64_t begin, std::int64_t end, MatrixView<double> to) {
    for (std::int64_t col = 0; col < end; ++col) {
      for (std::int64_t row = begin; row < end; ++row) to(row - begin, col) = factor.rows()(col, row);
    }
    write_targets(problem, begin, to);
  };
  const StackedQr square = StackedQr::of(size, size, problem.n_targets(), write, run);
  for (const TargetGroup& group : problem.groups) {
    const std::vector<double> noise(size, mixed_noise(problem, group.alpha == 0));
    const DenseMatrix<double> solutions = solve_square(problem, square, group, noise, state, run);
    run.for_each(group.size(), [&](std::int64_t at, int /*thread*/) {
      StackedQr::multiply_by_q(as_input(columns), weights, solutions.row(at), state.coef_rows().row(group.targets[at]));
    });
  }
}

// Q would mix the bounds too, so this works on the columns themselves.
void solve_wide_nonnegative(const Problem& problem, LinearState& state, Run& run) {
  require_memory(8.0 * static_cast<double>(problem.cols()) * static_cast<double>(problem.rows()), "a copy of X");
  DenseMatrix<double> columns(problem.cols() + 1, problem.rows());
  for (std::int64_t target = 0; target < problem.n_targets(); ++target) {
    write_columns(problem, columns, run);
    for (std::int64_t row = 0; row < problem.rows(); ++row) {
      columns(problem.cols(), row) = problem.root_weight(row) * problem.target(row, target);
    }
    state.converged &= orthogonal::solve_nonnegative(columns, problem.noise(true), state.coef_rows().row(target), run);
  }
}

}  // namespace

void solve_by_qr(const Problem& problem, LinearState& state, Run& run) {
  state.solver = problem.positive ? "nnls" : "qr";
  std::fill(state.n_iter.begin(), state.n_iter.end(), 1);
  const bool is_wide = problem.cols() > problem.rows();
  if (is_wide && !problem.positive) return solve_wide(problem, state, run);
  if (is_wide && problem.groups.back().alpha == 0) return solve_wide_nonnegative(problem, state, run);
  solve_tall(problem, state, run);
}

}  // namespace parlearn::detail::least_squares
