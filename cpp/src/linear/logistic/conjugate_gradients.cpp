#include "linear/logistic/conjugate_gradients.hpp"

namespace parlearn::detail::logistic {

Step minimize_quadratic(const LinearMap& hessian, const LinearMap& precondition, const Vector& gradient,
                        const Accuracy& accuracy, Run& run) {
  const std::int64_t size = size_of(gradient);
  Step step{Vector(size)};
  Vector residual = gradient;
  Vector direction(size);
  Vector work(size);
  precondition(residual, direction);
  double square = dot(residual, direction, run);
  const double first_square = square;
  step.solved = !(square > accuracy.negligible);
  while (!step.solved && step.products < std::max(accuracy.most_products, accuracy.free_products)) {
    hessian(direction, work);
    ++step.products;
    const double curvature = dot(direction, work, run);
    if (!(curvature > 0)) break;
    const double length = square / curvature;
    visit_all(size, run, [&](std::int64_t at) {
      step.change[at] -= length * direction[at];
      residual[at] -= length * work[at];
    });
    const double gain = length * square / 2;
    step.gain += gain;

    precondition(residual, work);
    const double next_square = dot(residual, work, run);
    // The second test is Nash and Sofer's (1990). It watches the model, which falls steadily where residuals do not.
    const double forcing = step.products < accuracy.free_products ? 1e-16 : accuracy.forcing;
    step.solved = next_square <= std::max(accuracy.negligible, forcing * first_square / 100) ||
                  step.products * gain <= forcing * step.gain;
    const double kept = next_square / square;
    square = next_square;
    if (!step.solved) visit_all(size, run, [&](std::int64_t at) { direction[at] = work[at] + (kept * direction[at]); });
  }
  return step;
}

}  // namespace parlearn::detail::logistic
