#pragma once
#include <functional>

#include "linear/logistic/vectors.hpp"

namespace parlearn::detail::logistic {

/// How well to minimise a quadratic model.
struct Accuracy {
  double forcing = 0;     ///< About the share of the model's decrease that may be missed.
  double negligible = 0;  ///< A decrease that is only rounding.
  int free_products = 0;  ///< This many Hessian products are too cheap to be worth saving.
  int max_products = 250;
  double sufficient_gain = 0;  ///< A decrease small enough to stop at.
  bool may_sample = false;     ///< The Hessian of tall data may be estimated from a sample of rows.
};

struct Step {
  Vector change;
  double gain = 0;      ///< The decrease that the model predicts.
  int products = 0;     ///< With all rows, or their worth.
  bool solved = false;  ///< To the accuracy asked for.
};

using LinearMap = std::function<void(const Vector& in, Vector& out)>;

/// Minimises gradient.x + x.H x / 2 from x = 0, by preconditioned conjugate gradients. H may be singular.
Step minimize_quadratic(const LinearMap& hessian, const LinearMap& precondition, const Vector& gradient,
                        const Accuracy& accuracy, Run& run);

}  // namespace parlearn::detail::logistic
