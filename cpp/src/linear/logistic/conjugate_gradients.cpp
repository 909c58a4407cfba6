#include "linear/logistic/conjugate_gradients.hpp"

#include <algorithm>
#include <utility>

#include "linalg/conjugate_gradients.hpp"

namespace parlearn::detail::logistic {

Step minimize_quadratic(const LinearMap& hessian, const LinearMap& precondition, const Vector& gradient,
                        const Accuracy& accuracy, Run& run) {
  const auto with_dot = [&run](const LinearMap& map) {
    return [&map, &run](const Vector& in, Vector& out) {
      map(in, out);
      return dot(in, out, run);
    };
  };
  ConjugateGradients solver(with_dot(hessian), with_dot(precondition), gradient, run);
  const double first_square = solver.square();
  Step step;
  step.solved = !(first_square > accuracy.negligible);
  while (!step.solved && step.products < std::max(accuracy.max_products, accuracy.free_products)) {
    ++step.products;
    if (!solver.step()) break;
    step.gain += solver.gain();
    // The second test is Nash and Sofer's (1990). It watches the model, which falls steadily where residuals do not.
    const double forcing = step.products < accuracy.free_products ? 1e-16 : accuracy.forcing;
    step.solved = solver.square() <= std::max(accuracy.negligible, forcing * first_square / 100) ||
                  step.products * solver.gain() <= std::max(forcing * step.gain, accuracy.sufficient_gain);
  }
  step.change = std::move(solver).solution();
  visit_all(size_of(gradient), run, [&](std::int64_t at) { step.change[at] = 0 - step.change[at]; });
  return step;
}

}  // namespace parlearn::detail::logistic
