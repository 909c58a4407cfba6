#pragma once
#include <algorithm>
#include <cmath>

namespace parlearn::detail {

/// l1 |w|_1 + l2 |w|^2 / 2, which is added to half the weighted sum of squared residuals.
struct ElasticPenalty {
  double l1 = 0;
  double l2 = 0;
  bool positive = false;

  /// The correlation in the direction that a zero coefficient may move. It enters the model if this exceeds l1.
  [[nodiscard]] double feasible_correlation(double correlation) const {
    return positive ? correlation : std::abs(correlation);
  }
  /// Is the objective other than smooth at zero?
  [[nodiscard]] bool is_nonsmooth() const { return l1 > 0 || positive; }
  /// Minus the objective's derivative by a coefficient that keeps its sign.
  [[nodiscard]] double descent(double coef, double correlation) const {
    return correlation - (l2 * coef) - std::copysign(l1, coef);
  }
};

/// Weighted sums of squares.
struct SquareSums {
  double targets = 0;
  double residuals = 0;
};

/// How far coefficients are from the optimum, given the correlation of each one's column with the residuals.
class Optimality {
 public:
  Optimality(const ElasticPenalty& penalty, const SquareSums& squares) : penalty_(penalty), squares_(squares) {}

  /// `norm` is the column's sum of squares, above 0. A zero whose feasible correlation is at most l1 may be left out.
  void add(double coef, double correlation, double norm) {
    const double net = correlation - (penalty_.l2 * coef);
    const double violation = coef != 0 ? penalty_.descent(coef, correlation)
                                       : std::max(0.0, penalty_.feasible_correlation(correlation) - penalty_.l1);
    dual_norm_ = std::max(dual_norm_, penalty_.feasible_correlation(net));
    l1_norm_ += std::abs(coef);
    coef_squares_ += coef * coef;
    alignment_ += coef * net;
    violations_ += violation * violation;
    worst_ = std::max(worst_, violation * violation / (norm + penalty_.l2));
    terms_ += coef * coef * norm;
  }

  /// The duality gap at the residuals, scaled to be feasible. Without l1 it is |gradient|^2 / (2 l2); with no penalty
  /// at all there is no gap, and |gradient|^2 stands in for it.
  [[nodiscard]] double gap() const {
    if (penalty_.l1 == 0) return penalty_.l2 > 0 ? violations_ / (2 * penalty_.l2) : violations_;
    const double scale = dual_norm_ > penalty_.l1 ? penalty_.l1 / dual_norm_ : 1;
    const double squares = squares_.residuals + (penalty_.l2 * coef_squares_);
    return std::max(0.0, ((1 - scale) * (1 - scale) * squares / 2) + (penalty_.l1 * l1_norm_) - (scale * alignment_));
  }

  /// What a fit stops on: the gap, or 0 once the gradient is mere rounding. Without l1, the gap is of second order or
  /// has the wrong units, so the largest cosine of a column with the residuals must be small too.
  [[nodiscard]] double error() const {
    constexpr double kRounding = 1e-13;
    constexpr double kCosineWeight = 100;
    if (worst_ <= kRounding * kRounding * (squares_.targets + terms_)) return 0;
    if (penalty_.l1 > 0) return gap();
    return std::max(kCosineWeight * std::sqrt(squares_.targets * worst_), penalty_.l2 > 0 ? gap() : 0);
  }

 private:
  ElasticPenalty penalty_;
  SquareSums squares_;
  double dual_norm_ = 0;
  double l1_norm_ = 0;
  double coef_squares_ = 0;
  double alignment_ = 0;
  double violations_ = 0;
  double worst_ = 0;
  double terms_ = 0;
};

}  // namespace parlearn::detail
