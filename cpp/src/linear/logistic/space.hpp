#pragma once
#include <memory>

#include "linear/logistic/conjugate_gradients.hpp"
#include "linear/logistic/design.hpp"
#include "linear/logistic/loss.hpp"

namespace parlearn::detail::logistic {

/// The objective in some coordinates, of which 0 stands for zero weights. Its methods are collective.
class Space {
 public:
  virtual ~Space() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;
  /// Where the intercepts are in a point.
  [[nodiscard]] virtual std::int64_t first_intercept() const = 0;

  /// Visits the loss's rows, overwrites the gradient of the objective's smooth part, and returns the whole objective.
  virtual double evaluate(const Vector& point, Vector& gradient) = 0;
  virtual double penalty(const Vector& point) = 0;

  /// These two are for the point that was last evaluated. The gap, at the dual point y - p, is a bound only if any free
  /// intercepts are the best for the other weights.
  virtual Step newton_step(const Vector& point, const Vector& gradient, const Accuracy& accuracy) = 0;
  virtual double gap(const Vector& point, const Vector& gradient) = 0;

  /// Changes the penalty, and the gradient of the point that was last evaluated. False if it cannot.
  virtual bool reduce_penalty(Penalty /*penalty*/, const Vector& /*point*/, Vector& /*gradient*/) { return false; }

  /// Makes later steps use double precision. False if that has been asked for before, or changes nothing.
  virtual bool use_double_precision() = 0;
  /// The Design's weights.
  virtual Vector weights_at(Vector point) = 0;
};

/// Points are the weights themselves.
std::unique_ptr<Space> feature_space(Design design, Loss& loss, Penalty penalty, Run& run);

/// Points are coefficients of the rows, whose span holds the weights under an L2 penalty. With many classes and far
/// more features than rows, they fit in cache where the weights would not.
std::unique_ptr<Space> row_space(const Design& design, Loss& loss, double l2, Run& run);
bool suits_row_space(const Design& design, const Loss& loss, Penalty penalty, Run& run);

}  // namespace parlearn::detail::logistic
