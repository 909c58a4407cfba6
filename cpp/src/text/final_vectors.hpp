#pragma once
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "recommenders/implicit_feedback/factors.hpp"

namespace parlearn::detail {

/// Collective. Each word's u + v, centred and multiplied by the covariance to the power -1/4, so that the few strongest
/// directions do not decide every cosine. Words weigh in by the root of their `totals`. The mean square length is 1.
Matrix final_vectors(Factors factors, const std::vector<double>& totals, Run& run);

}  // namespace parlearn::detail
