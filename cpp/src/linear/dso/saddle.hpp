#pragma once
#include <cstdint>
#include <limits>
#include <vector>

#include "core/run.hpp"
#include "linear/dso/blocks.hpp"
#include "linear/margins.hpp"

namespace parlearn::detail::dso {

/// The search for one problem's saddle point. Each variable has a step of its own (Pock and Chambolle, 2011). From time
/// to time it restarts from the better of the last and the averaged iterate, and balances the two sides' steps by how
/// far each has moved (Applegate et al., 2021). The constructor and run_epoch() are collective.
class Saddle {
 public:
  Saddle(const MarginProblem& problem, bool intercept_is_free, Blocks& blocks, Run& run);

  void run_epoch();

  /// The best weights so far, and their objective.
  [[nodiscard]] const std::vector<double>& weights() const { return best_weights_; }
  [[nodiscard]] double objective() const { return best_primal_; }
  /// Its distance from the best dual value so far.
  [[nodiscard]] double gap() const { return std::max(0.0, best_primal_ - best_dual_); }

 private:
  /// Everything here is linear in the iterate, so an average needs no pass over the data.
  struct Point {
    std::vector<double> weights;
    std::vector<double> duals;
    std::vector<double> scores;         // X weights
    std::vector<double> sums;           // X' duals
    std::vector<double> positive_sums;  // of the positive duals alone, if the intercept is free
  };

  [[nodiscard]] double penalty_of(std::int64_t col) const {
    return intercept_is_free_ && col + 1 == problem_.n_weights() ? 0 : 1;
  }
  void choose_steps();
  void combine_over_ranks(const std::vector<double>& duals, std::vector<double>& sums);
  void compute_products(Point& point);
  double duality_gap(const Point& point);
  void prepare_dual_updates();
  void prepare_weight_updates();
  void adapt_step_scale();
  void add_to_average();
  void restart(double gap);

  const MarginProblem& problem_;
  bool intercept_is_free_;
  Blocks& blocks_;
  Run& run_;
  std::vector<double> weight_steps_;
  std::vector<double> dual_steps_;
  double norm_ = 1;           // of X, scaled by the roots of those steps
  double step_scale_;         // times 1 / norm_, it multiplies all steps
  double max_step_scale_;     // on step_scale_
  double primal_weight_ = 1;  // multiplies the weights' steps, and divides the duals'

  Point current_;
  Point average_;
  std::vector<double> restart_weights_;
  std::vector<double> restart_duals_;
  double restart_gap_ = 0;
  double last_gap_ = std::numeric_limits<double>::infinity();
  std::int64_t epoch_ = 0;
  std::int64_t n_averaged_ = 0;

  std::vector<double> best_weights_;
  double best_primal_ = std::numeric_limits<double>::infinity();
  double best_dual_ = 0;  // that of all duals 0
};

}  // namespace parlearn::detail::dso
