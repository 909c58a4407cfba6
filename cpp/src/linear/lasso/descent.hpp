#pragma once
// Penalised weighted least squares: sum_i s_i (y_i - x_i w - b)^2 / 2 + l1 |w|_1 + l2 |w|^2 / 2.
//
//   ColumnStore store(matrix, run);                                // once for the data
//   const auto design = Design::make(store, s, has_b, 1, run);     // for each set of row weights
//   Descent descent(*design, y, start, run);                       // for each target
//   descent.solve({l1, l2}, limits);                               // for each penalty, from the last solution
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "linear/lasso/design.hpp"
#include "linear/lasso/working_set.hpp"

namespace parlearn::detail {

struct DescentLimits {
  double tol = 1e-4;  ///< For the duality gap, as a share of the targets' weighted sum of squares.
  int max_sweeps = 1000;
  std::optional<std::uint64_t> shuffle_seed;  ///< Visits features in a random order.
};

struct DescentOutcome {
  int sweeps = 0;
  double objective = 0;
  double gap = 0;
  bool converged = false;
};

/// Solves on working sets (Massias, Gramfort and Salmon, 2018): the nonzero coefficients, and a like number of those
/// most correlated with the residuals. A set is solved on the residuals until that has cost as much as its Gram matrix
/// would.
class Descent {
 public:
  /// `targets` is one column. An empty `start` is all zeros. The design and the run must outlive this.
  Descent(const Design& design, MatrixView<const double> targets, Span<const double> start, Run& run);

  /// Calls `on_round`, if there is one, after each working set.
  DescentOutcome solve(const ElasticPenalty& penalty, const DescentLimits& limits,
                       const std::function<void(const DescentOutcome&)>& on_round = {});

  /// Before any solve from zeros: the least l1 at which they are optimal.
  [[nodiscard]] double max_correlation(bool positive) const;
  /// The most that one feature's least-squares step would take off the residuals' squares, with correlations clipped to
  /// `cap`.
  [[nodiscard]] double largest_gain(bool positive, double cap) const;
  [[nodiscard]] const SquareSums& squares() const { return squares_; }
  [[nodiscard]] const std::vector<double>& coef() const { return coef_; }
  /// The features whose coefficients are not 0, ascending.
  [[nodiscard]] const std::vector<std::int32_t>& support() const { return support_; }
  [[nodiscard]] double intercept() const;
  /// 0 without an intercept.
  [[nodiscard]] double target_mean() const { return target_mean_; }
  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] Run& run() const { return run_; }

 private:
  struct Screening {
    Optimality optimality;
    std::vector<std::int32_t> features;  // the next working set, ascending
    bool is_complete;                    // it has every feature that violates optimality
  };

  [[nodiscard]] CoordinateList coordinates_in(const ColumnSpace& space,
                                              const std::vector<std::int32_t>& features) const;
  [[nodiscard]] Screening screen(const ElasticPenalty& penalty) const;
  [[nodiscard]] double objective(const ElasticPenalty& penalty) const;
  void refresh();
  bool try_extend_gram(const std::vector<std::int32_t>& features, double stored, WorkingSet::Goal& goal);
  int solve_on(const std::vector<std::int32_t>& features, const ElasticPenalty& penalty, WorkingSet::Goal goal,
               bool extrapolates, Random* random);

  const Design& design_;
  const ColumnSpace& space_;  // the whole Gram matrix if there is one, else the design
  Run& run_;
  double target_mean_ = 0;
  SquareSums squares_;
  std::vector<double> target_image_;
  std::vector<double> image_;         // of the residuals
  std::vector<double> correlations_;  // likewise, for every feature
  std::vector<double> coef_;
  std::vector<std::int32_t> support_;
  std::vector<double> earlier_coef_;  // the solution before the last
  int n_solves_ = 0;
  bool was_saturated_ = false;  // most of the last working set ended nonzero, so the next grows faster
  GramSpace gram_;
  SupportFactor factor_;
  double work_credit_ = 0;  // values read on the residuals, or spared by gram_, less what it has cost
  double solve_work_ = 0;   // the same within this solve
};

}  // namespace parlearn::detail
