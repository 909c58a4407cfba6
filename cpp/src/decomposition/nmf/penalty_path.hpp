#pragma once
// Choosing the penalty by the error on held-out entries, along a warm-started path.
#include <functional>

#include "decomposition/nmf/factors.hpp"
#include "parlearn/run_context.hpp"
#include "support/random.hpp"

namespace parlearn::detail::nmf {

/// Fits `training` with ever weaker penalties, the same on both sides, each from the last one's factors. Returns the
/// strength that predicts the `held` entries best, and leaves its factors. on_step is given each one's objective and
/// held-out RMSE.
double choose_penalty(const Entries& training, const HeldOut& held, double l1_ratio, Factors<double>& factors,
                      Random& random, const std::function<void(Progress)>& on_step, Run& run);

}  // namespace parlearn::detail::nmf
