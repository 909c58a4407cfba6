#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "linear/logistic/row_sampler.hpp"
#include "linear/logistic/vectors.hpp"

namespace parlearn::detail::logistic {

/// The weighted mean log loss of all ranks' rows, as a function of their scores. Two classes share one score, which is
/// the log odds of class 1; more have one each. Methods that take a Run are collective.
class Loss {
 public:
  /// The weights of all ranks add up to 1.
  Loss(std::vector<std::int32_t> labels, std::int64_t n_classes, Vector weights, Run& run);

  [[nodiscard]] std::int64_t rows() const { return size_of(labels_); }
  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] const Vector& weights() const { return weights_; }
  /// The scores that are best for all rows alike.
  [[nodiscard]] Vector prior_scores() const;
  [[nodiscard]] double prior_value() const;

  /// For the rows from `first` on: keeps their scores and probabilities, overwrites `scores` with the gradient, and
  /// returns the rows' terms.
  double visit(std::int64_t first, MatrixView<double> scores);
  /// Makes the scores of the latest visits the origin of a line. Every row must then be visited again.
  void start_line() { std::swap(origin_, scores_); }
  /// The loss on the line from the origin (0) to the latest scores (1).
  [[nodiscard]] double value_on_line(double length, Run& run) const;

  /// The Hessian's diagonal entry for a score.
  [[nodiscard]] double curvature(std::int64_t row, std::int64_t output) const {
    const double probability = probabilities_[(row * width_) + output];
    return weights_[row] * probability * (1 - probability);
  }
  /// Those of all rows, for one output or summed over them.
  [[nodiscard]] Vector curvatures(std::optional<std::int64_t> output, Run& run) const;

  /// Their sum over the rows, for each output.
  [[nodiscard]] Vector total_curvatures(Run& run) const;

  /// Multiplies changes in the scores by their Hessians, weight (diag p - p p'). They belong to the rows from `first`
  /// on, or to those places in a sample.
  template <class Real>
  void apply_hessians(std::int64_t first, MatrixView<Real> changes, const RowSample* sample = nullptr) const;

  /// Until the rows are next visited, takes the curvature at a mixture of the probabilities and these earlier ones.
  void mix_probabilities(const Vector& earlier, double share, Run& run);
  [[nodiscard]] const Vector& probabilities() const { return probabilities_; }

  /// Adds the best intercepts to the scores, and returns them. If they are not found, rows must be visited again.
  std::optional<Vector> optimize_intercepts(Run& run);

  /// The mean of KL(q | p) for q = share p + (1 - share) y: what shrinking the dual point y - p adds to the gap.
  [[nodiscard]] double shrinking_cost(double share, Run& run) const;

 private:
  double terms(std::int64_t first, MatrixView<double> scores, double* probabilities) const;
  template <class Fill>
  Vector sum_rows(Run& run, const Fill& fill) const;

  std::vector<std::int32_t> labels_;
  std::int64_t width_;
  Vector weights_;
  Vector frequencies_;
  Buffer<double> scores_;
  Buffer<double> origin_;
  Vector probabilities_;
};

}  // namespace parlearn::detail::logistic
