#pragma once
#include "linear/logistic/class_blocks.hpp"
#include "linear/logistic/conjugate_gradients.hpp"

namespace parlearn::detail::logistic {

/// The Hessian of the loss and the L2 penalty in the weights, at the loss's latest scores. Its methods are collective.
class Curvature {
 public:
  Curvature(const Design& design, const Loss& loss, double l2, bool allows_floats, Run& run);

  /// Keeps the preconditioner, until it proves slow.
  void set_l2(double l2);
  void multiply(const Vector& in, Vector& out);
  /// The exact diagonal, kept above 0.
  [[nodiscard]] Vector diagonal() const;

  /// The Newton step on a face, outside which the gradient must be 0.
  ///
  /// It starts from a diagonal preconditioner, and factors class blocks whenever the products since the last factors
  /// have cost as much as new ones do. So easy problems never pay for them, and hard ones at most double their time.
  Step solve(const Vector& gradient, const Face& face, Accuracy accuracy);

 private:
  void estimate_diagonal();
  void sample_rows(double draws);
  void project_to_subspace(Vector& vector, const Face& face) const;

  const Design& design_;
  const Loss& loss_;
  double l2_;
  Run& run_;
  std::int64_t width_;
  std::int64_t n_penalized_;
  DenseMatrix<float> float_in_;  ///< Empty if products are in double.
  DenseMatrix<float> float_out_;

  RowSampler sampler_;
  RowSample sample_;
  std::optional<Design> sampled_;  ///< The rows of sample_, which stand for all during a solve.
  ClassBlocks blocks_;
  std::optional<double> factor_cost_;  ///< In products.
  double spent_ = 0;                   ///< On slow solves, since the blocks were last factored.
  Vector squares_;                     ///< Of the features, weighted by the rows' curvature.
  Vector shares_;                      ///< Each output's curvature.
};

}  // namespace parlearn::detail::logistic
