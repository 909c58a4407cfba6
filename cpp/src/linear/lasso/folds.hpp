#pragma once
#include <cstdint>
#include <vector>

#include "linear/lasso/problem.hpp"

namespace parlearn::detail {

/// Folds as row weights, so that none needs a copy of the data.
class FoldWeights {
 public:
  /// With no folds given, `n_runs` runs of consecutive rows are each held out. Throws std::invalid_argument.
  FoldWeights(const std::vector<Fold>& given, int n_runs, const LassoProblem& problem);

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Each row's sample weight, times how often this side of the fold has it.
  [[nodiscard]] std::vector<double> train(std::int64_t fold) const { return side(fold, false); }
  [[nodiscard]] std::vector<double> test(std::int64_t fold) const { return side(fold, true); }

 private:
  [[nodiscard]] std::vector<double> side(std::int64_t fold, bool is_test) const;

  const std::vector<Fold>& given_;
  const LassoProblem& problem_;
  std::int64_t size_;
};

/// The weighted mean squared error of each solution on a path, which `descent` followed.
std::vector<double> path_errors(const LassoPath& path, const Descent& descent, MatrixView<const double> targets,
                                const std::vector<double>& weights);

}  // namespace parlearn::detail
