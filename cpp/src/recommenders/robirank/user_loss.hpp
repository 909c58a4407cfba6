#pragma once
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "kernels/robirank_api.hpp"
#include "recommenders/robirank/strata.hpp"

namespace parlearn::detail {

/// The objective as a function of one user's factors, with the items and the rivals fixed.
class UserLoss {
 public:
  /// `weights` are those of weigh_targets. Rivals are in ascending order. `items` must outlive this.
  UserLoss(const Matrix& items, Span<const std::int32_t> targets, Span<const float> weights, const Rivals& rivals,
           double penalty);

  /// Returns the objective, and overwrites its gradient.
  double operator()(const std::vector<double>& user, std::vector<double>& gradient);

 private:
  struct Side {
    std::vector<const float*> rows;
    std::vector<kernels::ScoredTarget> targets;
  };

  double add_terms(Side& side, double sign, const std::vector<double>& user, std::vector<double>& gradient);

  double penalty_;
  Side likes_;
  Side dislikes_;
  Matrix rivals_;
  Matrix user_;
  Matrix gradient_;
  std::vector<float> weights_;
  std::vector<float> scores_;
  std::vector<float> score_gradients_;
  std::vector<float> scratch_;
};

}  // namespace parlearn::detail
