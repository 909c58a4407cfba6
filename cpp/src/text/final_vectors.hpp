#pragma once
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "recommenders/implicit_feedback/factors.hpp"

namespace parlearn::detail {

/// Collective. Each word's vector u plus its context vector v, centred and multiplied by the covariance to the power
/// -1/4 (partial whitening), so that the few strongest directions do not decide every cosine. The mean and covariance
/// weight each word by the square root of its entry in `totals`. The weighted mean squared norm is 1.
Matrix final_vectors(Factors factors, const std::vector<double>& totals, Run& run);

}  // namespace parlearn::detail
