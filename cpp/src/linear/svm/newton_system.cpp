#include "linear/svm/newton_system.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/memory.hpp"
#include "linalg/blocked_cholesky.hpp"
#include "linalg/conjugate_gradients.hpp"

namespace parlearn::detail::svm {
namespace {

// The register tile's time for an operation, over that of a product with one vector.
constexpr double kTileCost = 0.15;

// Where rounding has hidden the identity, the diagonal is raised until the matrix is definite.
void solve_definite(MatrixView<double> matrix, Vector& vector, Run& run) {
  constexpr double kMinPivot = 1e-15;
  for (int digits = 14; digits >= 0; digits -= 2) {
    if (const auto factor = Cholesky::of(as_input(matrix), 0, kMinPivot, run)) return factor->solve(vector.data());
    for (std::int64_t at = 0; at < matrix.rows(); ++at) {
      matrix(at, at) = std::abs(matrix(at, at)) * (1 + std::pow(10.0, -digits));
    }
  }
}

}  // namespace

std::int64_t max_factored_size(const DataMatrix& rows) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(std::sqrt(static_cast<double>(rows.stored())) / 3), 1024,
                                  4096);
}

Vector NewtonSystem::solve(const std::vector<std::int32_t>& curved, double scale, const Vector& descent) {
  constexpr double kFewSteps = 8;
  constexpr double kMaxSteps = 250;
  constexpr double kSmallSide = 256;
  was_factored_ = true;
  if (curved.empty()) return descent;
  const MarginProblem part = problem_.subset(curved);
  const auto n_rows = static_cast<double>(part.n_rows());
  const auto n_cols = static_cast<double>(part.n_weights());
  const bool by_rows = n_cols > kSmallSide && 2 * n_rows < n_cols;
  const double side = by_rows || n_cols > static_cast<double>(max_factored_size(problem_.rows)) ? n_rows : n_cols;
  const bool may_factor = side <= static_cast<double>(max_factored_size(problem_.rows));

  const double stored = static_cast<double>(part.rows.stored()) + n_rows;
  const double gram_cost = stored * std::min(stored / (side == n_cols ? n_rows : n_cols), kTileCost * side) / 2;
  const double break_even = (gram_cost + (kTileCost * side * side * side / 6)) / ((2 * stored) + (5 * n_cols));
  if (!may_factor || (!iteration_is_slow_ && break_even > kFewSteps)) {
    Vector step;
    was_factored_ = false;
    if (iterate(part, scale, descent, may_factor ? break_even : kMaxSteps, step) || !may_factor) return step;
    iteration_is_slow_ = was_factored_ = true;
  }
  require_memory(3 * sizeof(double) * side * side, "The Hessian");
  return side == n_cols ? solve_by_columns(curved, scale, descent) : solve_by_rows(part, scale, descent);
}

// Preconditioned by the diagonal. Tells whether the residual fell far enough.
bool NewtonSystem::iterate(const MarginProblem& part, double scale, const Vector& descent, double max_steps,
                           Vector& step) {
  constexpr double kFall = 0.003;  // of the residual's square
  const std::int64_t size = part.n_weights();
  // In wide data most eigenvalues are exactly 1, and the full diagonal would scatter them.
  const double share = part.n_rows() < size ? 0.01 : 1;
  Vector inverse = part.column_squares(run_);
  for_elements(size, run_, [&](std::int64_t at) { inverse[at] = 1 / (1 + (share * scale * inverse[at])); });
  const auto precondition = [&](const Vector& in, Vector& out) {
    return sum_elements(size, run_, [&](std::int64_t at) {
      out[at] = inverse[at] * in[at];
      return out[at] * in[at];
    });
  };
  const auto multiply = [&](const Vector& in, Vector& out) {
    const double intercept = part.constant * in.back();
    const ScoreStep<double> weigh = [&](std::int64_t begin, std::int64_t end, MatrixView<double> scores, int) {
      double total = 0;
      for (std::int64_t row = begin; row < end; ++row) {
        double& score = scores(row - begin, 0);
        score = scale * part.cost(row) * (score + intercept);
        total += score;
      }
      return total;
    };
    out.back() =
        part.constant * part.rows.round_trip<double>({in.data(), size - 1, 1}, weigh, {out.data(), size - 1, 1}, run_);
    return sum_elements(size, run_, [&](std::int64_t at) {
      out[at] += in[at];
      return out[at] * in[at];
    });
  };
  ConjugateGradients solver(multiply, precondition, descent, run_);
  const double enough = kFall * solver.square();
  for (int count = 0; count < max_steps && solver.square() > enough; ++count) {
    if (!solver.step()) break;
  }
  const bool fell = solver.square() <= enough;
  step = std::move(solver).solution();
  return fell;
}

void NewtonSystem::add_to_gram(const std::vector<std::int32_t>& rows, double sign) {
  if (rows.empty()) return;
  const MarginProblem part = problem_.subset(rows);
  const std::int64_t size = part.n_weights();
  Vector costs(part.n_rows());
  for (std::int64_t row = 0; row < part.n_rows(); ++row) costs[row] = part.cost(row);
  const DenseMatrix<double> gram = part.rows.gram(costs, GramPrecision::kDouble, run_);
  Vector sums(size);
  if (part.constant > 0) part.combine(costs, sums, run_);
  run_.for_ranges(size, grain_for(size), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      double* const values = &gram_[row * size];
      for (std::int64_t col = row; col + 1 < size; ++col) values[col] += sign * gram(row, col);
      values[size - 1] += sign * part.constant * sums[row];
    }
  });
}

// Few rows cross the margin in a step. Starting afresh once many have left keeps their rounding from mounting up.
void NewtonSystem::update_gram(const std::vector<std::int32_t>& curved) {
  std::vector<std::int32_t> removed;
  std::set_difference(gram_rows_.begin(), gram_rows_.end(), curved.begin(), curved.end(), std::back_inserter(removed));
  n_removed_ += removed.size();
  if (gram_.empty() || 2 * n_removed_ > curved.size()) {
    gram_.assign(problem_.n_weights() * problem_.n_weights(), 0);
    gram_rows_.clear();
    removed.clear();
    n_removed_ = 0;
  }
  std::vector<std::int32_t> added;
  std::set_difference(curved.begin(), curved.end(), gram_rows_.begin(), gram_rows_.end(), std::back_inserter(added));
  add_to_gram(added, 1);
  add_to_gram(removed, -1);
  gram_rows_ = curved;
}

Vector NewtonSystem::solve_by_columns(const std::vector<std::int32_t>& curved, double scale, Vector descent) {
  update_gram(curved);
  const std::int64_t size = problem_.n_weights();
  Vector matrix = gram_;
  for (std::int64_t at = 0; at < size; ++at) {
    matrix[at * (size + 1)] += 1 / scale;
    descent[at] /= scale;
  }
  solve_definite({matrix.data(), size, size}, descent, run_);
  return descent;
}

// (I + X'SX)^-1 = I - X' (S^-1 + XX')^-1 X.
Vector NewtonSystem::solve_by_rows(const MarginProblem& part, double scale, Vector descent) {
  const DenseMatrix<double> matrix = part.rows.row_gram(GramPrecision::kDouble, run_);
  for (std::int64_t row = 0; row < part.n_rows(); ++row) {
    for (std::int64_t col = row; col < part.n_rows(); ++col) matrix(row, col) += part.constant * part.constant;
    matrix(row, row) += 1 / (scale * part.cost(row));
  }
  Vector scores;
  Vector sums;
  part.score(descent, scores, run_);
  solve_definite(matrix, scores, run_);
  part.combine(scores, sums, run_);
  add_elements(-1, sums, descent, run_);
  return descent;
}

}  // namespace parlearn::detail::svm
