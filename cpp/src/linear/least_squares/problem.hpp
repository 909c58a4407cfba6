#pragma once
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "linalg/data_matrix.hpp"
#include "linear/inputs.hpp"

namespace parlearn::detail::least_squares {

struct Request {
  std::vector<double> alphas;  ///< For each target.
  bool fit_intercept = true;
  bool positive = false;
  bool finds_spectrum = false;   ///< The rank and singular values.
  std::optional<double> cutoff;  ///< Singular values up to this share of the largest count as 0.
  double tol = 0;
  std::optional<int> max_iter;
};

/// Targets that have the same penalty.
struct TargetGroup {
  double alpha = 0;
  std::vector<std::int64_t> targets;

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(targets.size()); }
};

/// For each target y, minimise |S (y - X w)|^2 + alpha |w|^2, where S^2 holds the weights.
/// Rows of weight 0 are left out. With an intercept, X and y are centred, the former implicitly.
struct Problem : Request {
  /// Checks the data.
  Problem(const FeatureMatrix& features, MatrixView<const double> given, RealSpan sample_weight, Request request,
          Run& run);

  DataMatrix data;
  std::vector<double> weights;  ///< Empty for all 1.
  std::vector<double> target_means;
  std::vector<double> target_sizes;  ///< The root mean square of each y.
  std::vector<double> squares;       ///< Of each column of S X.
  std::vector<double> means;
  std::vector<TargetGroup> groups;

  [[nodiscard]] std::int64_t rows() const { return data.rows(); }
  [[nodiscard]] std::int64_t cols() const { return data.cols(); }
  [[nodiscard]] std::int64_t n_targets() const { return targets_.cols(); }
  /// Is the rank bound to be below the number of columns?
  [[nodiscard]] bool is_wide() const { return cols() > rows() - (fit_intercept ? 1 : 0); }
  [[nodiscard]] double total_weight() const { return total_weight_; }
  [[nodiscard]] double weight(std::int64_t row) const { return weights.empty() ? 1 : weights[row]; }
  [[nodiscard]] double root_weight(std::int64_t row) const { return weights.empty() ? 1 : std::sqrt(weights[row]); }
  [[nodiscard]] std::int64_t stored_row(std::int64_t row) const {
    return data.row_numbers() != nullptr ? data.row_numbers()[row] : row;
  }
  [[nodiscard]] double target(std::int64_t row, std::int64_t which) const {
    return targets_(stored_row(row), which) - target_means[which];
  }

  void set_alphas(std::vector<double> for_each_target);

  /// How far each column of S X may be from its true value, by the rounding of sums in float64. Without a penalty
  /// that of the stored values counts too, since nothing else would stop a fit from fitting it.
  [[nodiscard]] std::vector<double> noise(bool counts_storage) const;

  /// Writes rows [begin, end) of S X. Entry (i, j) goes to to[(i - begin) * row_step + j * col_step].
  void write_rows(std::int64_t begin, std::int64_t end, double* to, std::int64_t row_step, std::int64_t col_step) const;

  /// out = X'S^2 X in.
  void multiply_by_gram(MatrixView<const double> in, MatrixView<double> out, Run& run) const;

  /// Writes minus half the gradient, X'S^2 (y - X w) - alpha w, for coefficients with a column for each of the
  /// group's targets. Returns the objectives' sum.
  double descent(const TargetGroup& group, MatrixView<const double> coef, MatrixView<double> out, Run& run) const;

 private:
  void measure_targets(Run& run);

  MatrixView<const double> targets_;
  double total_weight_ = 0;
};

struct NormalMatrices;

enum class Method : std::uint8_t { kAuto, kCholesky, kQr, kIterative };

/// Chooses a solver, and fits. `known` is the Gram matrix of the shorter side in float64, or null.
LinearState solve(Problem& problem, Method method, const NormalMatrices* known, Run& run);

// Each solver fills in the coefficients, and the record of how it found them.

/// Cholesky's factor of the Gram matrix of the columns, or if wide of the rows. False if that cannot be trusted.
bool solve_by_cholesky(const Problem& problem, const NormalMatrices* known, LinearState& state, Run& run);
/// Householder's QR factorisation of the data, which is good for any condition.
void solve_by_qr(const Problem& problem, LinearState& state, Run& run);
void solve_by_conjugate_gradients(const Problem& problem, LinearState& state, Run& run);

}  // namespace parlearn::detail::least_squares
