#pragma once
#include "linear/logistic/curvature.hpp"

namespace parlearn::detail::logistic {

/// Newton steps under an L1 penalty, on a working set of features. They take only products with the Hessian, so rows
/// divide among threads and ranks as they do without it.
class ProximalSteps {
 public:
  ProximalSteps(const Design& design, const Loss& loss, Penalty penalty, Run& run)
      : design_(design), loss_(loss), penalty_(penalty), run_(run) {}

  /// Minimises the quadratic model at `point` plus the L1 penalty. `gradient` is the smooth part's. Collective.
  Step find(const Vector& point, const Vector& gradient, const Accuracy& accuracy, bool allows_floats);

 private:
  /// Returns whether every feature that would move has been taken.
  bool choose_columns(const Vector& point, const Vector& gradient, bool allows_floats);

  const Design& design_;
  const Loss& loss_;
  Penalty penalty_;
  Run& run_;
  std::vector<std::int32_t> columns_;
  bool allows_floats_ = true;
  std::optional<Design> working_;
  std::optional<Curvature> curvature_;
};

}  // namespace parlearn::detail::logistic
