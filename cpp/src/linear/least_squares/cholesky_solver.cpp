// The normal equations. Forming them squares the condition number, so the factor is taken for an approximate inverse:
// iterative refinement corrects the solution with residuals from the data, and a factor too inaccurate for that is
// rejected.
#include <algorithm>
#include <utility>

#include "linalg/blocked_cholesky.hpp"
#include "linalg/orthogonal/column_solves.hpp"
#include "linalg/orthogonal/reflection.hpp"
#include "linalg/orthogonal/singular_values.hpp"
#include "linalg/transposition.hpp"
#include "linear/least_squares/fields.hpp"
#include "linear/least_squares/normal_matrices.hpp"
#include "linear/least_squares/null_space.hpp"

namespace parlearn::detail::least_squares {
namespace {

using orthogonal::dot;

constexpr int kMaxSolves = 8;
constexpr std::int64_t kMinFloatSize = 192;  // below this, a pass to refine costs more than float saves

bool is_dual(const Problem& problem) { return problem.is_wide() && !problem.positive; }

bool suits_float(const Problem& problem) {
  if (!problem.data.holds_floats() || problem.data.is_sparse() || problem.positive) return false;
  if (std::min(problem.rows(), problem.cols()) < kMinFloatSize + (4 * problem.n_targets())) return false;
  if (problem.groups.size() > 1 || problem.groups[0].alpha == 0) return false;
  const auto in_range = [&](double square) {
    return square == 0 || (square > 1e-16 * static_cast<double>(problem.rows()) && square < 1e24);
  };
  return std::all_of(problem.squares.begin(), problem.squares.end(), in_range);
}

// The norm of the inverse of the matrix scaled to a unit diagonal, by inverse iteration.
double inverse_norm(const Cholesky& factor, const std::vector<double>& scales) {
  std::vector<double> vector(scales.size());
  for (std::size_t at = 0; at < vector.size(); ++at) vector[at] = std::sin(static_cast<double>((at + 1) * (at + 1)));
  double length = orthogonal::norm(vector.data(), factor.size());
  for (int step = 0; step < 3; ++step) {
    for (std::size_t at = 0; at < vector.size(); ++at) vector[at] *= scales[at] / length;
    factor.solve(vector.data());
    for (std::size_t at = 0; at < vector.size(); ++at) vector[at] *= scales[at];
    length = orthogonal::norm(vector.data(), factor.size());
  }
  return length;
}

// Tall: (X'S^2 X + alpha) w = X'S^2 y. Wide: (S X X'S + alpha) a = S y, and w = X'S a.
class NormalEquations {
 public:
  NormalEquations(const Problem& problem, const NormalMatrices& matrices, GramPrecision precision, Run& run)
      : problem_(problem),
        run_(run),
        is_dual_(is_dual(problem)),
        rounding_(precision == GramPrecision::kFloat ? 4e-7 : 2e-15),
        matrices_(matrices),
        size_(matrices_.size) {}

  bool solve(const TargetGroup& group, LinearState& state) {
    if (group.alpha == 0 && !is_dual_ && !problem_.positive) {
      // The pivot of a dependent column is rounding error, magnified by the square of its null vector's length.
      constexpr double kLeastPivot = 1e-8;
      const Cholesky factor = Cholesky::of_semidefinite(gram(), kLeastPivot, run_);
      if (factor.skipped().empty()) return solve_by(factor, group, state);
      if (solve_by(factor, group, state)) return true;
    }
    const std::optional<Cholesky> factor = Cholesky::of(gram(), group.alpha, rounding_, run_);
    return factor && solve_by(*factor, group, state);
  }

 private:
  [[nodiscard]] MatrixView<const double> gram() const {
    return {matrices_.gram.data(), size_, size_, matrices_.gram.stride()};
  }

  bool solve_by(const Cholesky& factor, const TargetGroup& group, LinearState& state) const {
    std::vector<double> scales(size_);
    for (std::int64_t at = 0; at < size_; ++at) scales[at] = std::sqrt(gram()(at, at) + group.alpha);
    const double condition = inverse_norm(factor, scales);
    const double contraction = rounding_ * condition;  // roughly the share of its error that a solve leaves
    // No residual corrects the factor itself, nor what rounding adds to X'S a outside the rows' span.
    const bool is_singular = !factor.skipped().empty();
    const bool uses_factor = problem_.positive || problem_.finds_spectrum || is_singular;
    if (!(contraction < (uses_factor ? 1e-7 : 2e-2)) || (is_dual_ && condition > 1e10)) return false;
    const std::optional<NullSpace> nulls = is_singular ? NullSpace::of(problem_, gram(), factor, run_) : std::nullopt;
    if (is_singular && !nulls) return false;
    DenseMatrix<double> coef(problem_.cols(), group.size());
    const int n_solves = refine(group, factor, scales, contraction, coef);
    if (n_solves == 0 || (problem_.finds_spectrum && !find_spectrum(factor, state))) return false;
    const MatrixView<double> rows = state.coef_rows();
    for_tiled_entries(group.size(), problem_.cols(), run_, [&](std::int64_t at, std::int64_t col) {
      rows(group.targets[at], col) = problem_.squares[col] > 0 ? coef(col, at) : 0;
    });
    for (const std::int64_t target : group.targets) {
      state.n_iter[target] = n_solves;
      if (nulls) nulls->project_out(rows.row(target));
      if (problem_.positive && !constrain(factor, rows.row(target))) return false;
    }
    return true;
  }

  // Returns the number of solves, or 0 if refinement did not converge.
  int refine(const TargetGroup& group, const Cholesky& factor, const std::vector<double>& scales, double contraction,
             MatrixView<double> coef) const {
    const double goal = problem_.data.holds_floats() ? 1e-7 : 1e-12;
    DenseMatrix<double> unknowns(group.size(), size_);
    DenseMatrix<double> steps(group.size(), size_);
    double last_change = 1;
    for (int n_solves = 1; n_solves <= kMaxSolves; ++n_solves) {
      write_residuals(group, n_solves == 1, as_input(coef), as_input(unknowns), steps);
      factor.solve(steps, run_);
      move(as_input(steps), n_solves == 1, coef);
      double change = 0;
      for (std::int64_t at = 0; at < group.size(); ++at) {
        double moved = 0;
        double length = 0;
        for (std::int64_t row = 0; row < size_; ++row) {
          unknowns(at, row) += steps(at, row);
          moved = std::max(moved, scales[row] * std::abs(steps(at, row)));
          length = std::max(length, scales[row] * std::abs(unknowns(at, row)));
        }
        if (moved > 0) change = std::max(change, moved / length);
      }
      if (change * contraction < goal) return n_solves;
      // A change that no longer shrinks is the residuals' own rounding.
      if (change > last_change / 2 && n_solves > 1) return change < 1e-6 ? n_solves : 0;
      last_change = change;
    }
    return 0;
  }

  void write_residuals(const TargetGroup& group, bool is_first, MatrixView<const double> coef,
                       MatrixView<const double> unknowns, MatrixView<double> out) const {
    DenseMatrix<double> products(is_first ? 0 : size_, group.size());
    if (!is_first && is_dual_) problem_.data.multiply<double>(coef, products, run_);
    if (!is_first && !is_dual_) problem_.descent(group, coef, products, run_);
    for_tiled_entries(group.size(), size_, run_, [&](std::int64_t at, std::int64_t row) {
      const std::int64_t target = group.targets[at];
      if (is_dual_) {
        const double residual = problem_.target(row, target) - (is_first ? 0 : products(row, at));
        out(at, row) = (problem_.root_weight(row) * residual) - (is_first ? 0 : group.alpha * unknowns(at, row));
      } else {
        out(at, row) = is_first ? matrices_.correlations(row, target) : products(row, at);
      }
    });
  }

  void move(MatrixView<const double> steps, bool is_first, MatrixView<double> coef) const {
    if (!is_dual_) {
      return for_tiled_entries(size_, steps.rows(), run_,
                               [&](std::int64_t col, std::int64_t at) { coef(col, at) += steps(at, col); });
    }
    const DenseMatrix<double> change(size_, steps.rows());
    for_tiled_entries(size_, steps.rows(), run_, [&](std::int64_t row, std::int64_t at) {
      change(row, at) = problem_.root_weight(row) * steps(at, row);
    });
    if (is_first) return problem_.data.multiply_transposed<double>(as_input(change), coef, run_);
    const DenseMatrix<double> image(coef.rows(), steps.rows());
    problem_.data.multiply_transposed<double>(as_input(change), image, run_);
    for (std::int64_t col = 0; col < coef.rows(); ++col) {
      for (std::int64_t at = 0; at < coef.cols(); ++at) coef(col, at) += image(col, at);
    }
  }

  // The factor has the data's singular values, except the artificial ones of null vectors. False if the cutoff takes
  // some.
  bool find_spectrum(const Cholesky& factor, LinearState& state) const {
    DenseMatrix<double> upper(size_, size_);
    std::int64_t rank = 0;
    for (std::int64_t row = 0; row < size_; ++row) {
      if ((!is_dual_ && problem_.squares[row] == 0) || factor.upper()(row, row) == 0) continue;
      std::copy_n(factor.upper().row(row), size_, upper.row(row));
      ++rank;
    }
    std::vector<double> values = orthogonal::singular_values(as_input(upper), run_);
    if (matrices_.null_shift > 0) {
      const auto miss = [&](double value) { return std::abs(value - std::sqrt(matrices_.null_shift)); };
      values.erase(
          std::min_element(values.begin(), values.end(), [&](double a, double b) { return miss(a) < miss(b); }));
      --rank;
    }
    if (problem_.cutoff && values[rank - 1] <= *problem_.cutoff * values[0]) return false;
    state.findings[kSingularValues] = std::move(values);
    state.findings[kRank] = {static_cast<double>(rank)};
    return true;
  }

  // Apart from a constant, the objective is |U (w - the free minimiser)|^2.
  bool constrain(const Cholesky& factor, double* coef) const {
    DenseMatrix<double> columns(size_ + 1, size_);
    const MatrixView<const double> upper = factor.upper();
    for (std::int64_t row = 0; row < size_; ++row) {
      for (std::int64_t col = row; col < size_; ++col) columns(col, row) = upper(row, col);
      columns(size_, row) = dot(upper.row(row), coef, size_);
    }
    return orthogonal::solve_nonnegative(columns, problem_.noise(false), coef, run_);
  }

  const Problem& problem_;
  Run& run_;
  bool is_dual_;
  double rounding_;  // of the Gram matrix, scaled to a unit diagonal
  const NormalMatrices& matrices_;
  std::int64_t size_;
};

bool solve_with(const NormalMatrices& matrices, GramPrecision precision, const Problem& problem, LinearState& state,
                Run& run) {
  NormalEquations equations(problem, matrices, precision, run);
  return std::all_of(problem.groups.begin(), problem.groups.end(),
                     [&](const TargetGroup& group) { return equations.solve(group, state); });
}

}  // namespace

bool solve_by_cholesky(const Problem& problem, const NormalMatrices* known, LinearState& state, Run& run) {
  state.solver = problem.positive ? "nnls" : "cholesky";
  if (problem.positive && problem.is_wide() && problem.groups[0].alpha == 0) return false;
  if (known != nullptr) return solve_with(*known, GramPrecision::kDouble, problem, state, run);
  const auto solve_in = [&](GramPrecision precision) {
    return solve_with((is_dual(problem) ? rows_gram : columns_gram)(problem, precision, run), precision, problem, state,
                      run);
  };
  return (suits_float(problem) && solve_in(GramPrecision::kFloat)) || solve_in(GramPrecision::kDouble);
}

}  // namespace parlearn::detail::least_squares
