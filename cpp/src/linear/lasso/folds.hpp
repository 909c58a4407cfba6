#pragma once
#include <cstdint>
#include <vector>

#include "linear/fold_weights.hpp"
#include "linear/lasso/problem.hpp"

namespace parlearn::detail {

/// The weighted mean squared error of each solution on a path, which `descent` followed.
std::vector<double> path_errors(const LassoPath& path, const Descent& descent, MatrixView<const double> targets,
                                const std::vector<double>& weights);

}  // namespace parlearn::detail
