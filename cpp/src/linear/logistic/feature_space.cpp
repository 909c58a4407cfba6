#include <cmath>
#include <utility>

#include "linear/logistic/proximal.hpp"
#include "linear/logistic/space.hpp"

namespace parlearn::detail::logistic {
namespace {

constexpr double kFeatureVectorsInUse = 10;

class FeatureSpace final : public Space {
 public:
  FeatureSpace(Design design, Loss& loss, Penalty penalty, Run& run)
      : design_(std::move(design)),
        loss_(loss),
        penalty_(penalty),
        run_(run),
        n_penalized_(count_penalized(design_, loss.width())),
        proximal_(design_, loss, penalty, run) {
    require_memory(kFeatureVectorsInUse * sizeof(double) * static_cast<double>(size()), "the solver's vectors");
    if (penalty.l1 == 0) design_.prepare_products(run);
  }

  [[nodiscard]] std::int64_t size() const override { return first_intercept() + loss_.width(); }
  [[nodiscard]] std::int64_t first_intercept() const override { return design_.n_features() * loss_.width(); }

  double evaluate(const Vector& point, Vector& gradient) override {
    const std::int64_t rows = design_.n_features() + 1;
    const auto visit = [&](std::int64_t first, MatrixView<double> scores) { return loss_.visit(first, scores); };
    const double own = design_.round_trip<double>({point.data(), rows, loss_.width()}, visit,
                                                  {gradient.data(), rows, loss_.width()}, run_);
    visit_all(n_penalized_, run_, [&](std::int64_t at) { gradient[at] += penalty_.l2 * point[at]; });
    return run_.ranks().sum(own) + penalty(point);
  }

  double penalty(const Vector& point) override {
    return sum_over(n_penalized_, run_, [&](std::int64_t at) { return penalty_of(point[at]); });
  }

  Step newton_step(const Vector& point, const Vector& gradient, const Accuracy& accuracy) override {
    if (penalty_.l1 > 0) return proximal_.find(point, gradient, accuracy, allows_floats_);
    if (!curvature_) curvature_.emplace(design_, loss_, penalty_.l2, allows_floats_, run_);
    return curvature_->solve(gradient, {}, accuracy);
  }

  // Each weight adds r(w) + r*(-g) + w g, for its penalty r and the loss's slope g.
  double gap(const Vector& point, const Vector& gradient) override {
    const double l1 = penalty_.l1;
    const double l2 = penalty_.l2;
    if (l1 == 0) {
      return sum_over(n_penalized_, run_, [&](std::int64_t at) { return gradient[at] * gradient[at]; }) / (2 * l2);
    }
    if (l2 > 0) {
      return sum_over(n_penalized_, run_, [&](std::int64_t at) {
        const double slope = gradient[at] - (l2 * point[at]);
        const double excess = std::max(0.0, std::abs(slope) - l1);
        return penalty_of(point[at]) + (excess * excess / (2 * l2)) + (point[at] * slope);
      });
    }
    double steepest = l1;
    for (std::int64_t at = 0; at < n_penalized_; ++at) steepest = std::max(steepest, std::abs(gradient[at]));
    const double share = l1 / steepest;
    const auto term = [&](std::int64_t at) { return penalty_of(point[at]) + (share * point[at] * gradient[at]); };
    return sum_over(n_penalized_, run_, term) + (share < 1 ? loss_.shrinking_cost(share, run_) : 0);
  }

  bool reduce_penalty(Penalty weaker, const Vector& point, Vector& gradient) override {
    if (penalty_.l1 > 0 || weaker.l1 > 0 || weaker.l2 > penalty_.l2) return false;
    visit_all(n_penalized_, run_, [&](std::int64_t at) { gradient[at] += (weaker.l2 - penalty_.l2) * point[at]; });
    penalty_ = weaker;
    if (curvature_) curvature_->set_l2(weaker.l2);
    return true;
  }

  bool use_double_precision() override {
    curvature_.reset();
    return std::exchange(allows_floats_, false);
  }

  Vector weights_at(Vector point) override { return point; }

 private:
  [[nodiscard]] double penalty_of(double weight) const {
    return (penalty_.l1 * std::abs(weight)) + (penalty_.l2 * weight * weight / 2);
  }

  Design design_;
  Loss& loss_;
  Penalty penalty_;
  Run& run_;
  std::int64_t n_penalized_;
  bool allows_floats_ = true;
  std::optional<Curvature> curvature_;
  ProximalSteps proximal_;
};

}  // namespace

std::unique_ptr<Space> feature_space(Design design, Loss& loss, Penalty penalty, Run& run) {
  return std::make_unique<FeatureSpace>(std::move(design), loss, penalty, run);
}

}  // namespace parlearn::detail::logistic
