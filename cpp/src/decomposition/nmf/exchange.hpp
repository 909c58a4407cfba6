#pragma once
// Giving up components for better ones.
#include <cstdint>
#include <functional>

#include "decomposition/nmf/factors.hpp"
#include "support/random.hpp"

namespace parlearn::detail::nmf {

/// Starts each dead component afresh, from what the others miss in some row. W H does not change.
template <class Real>
void revive(const Problem& problem, Factors<Real>& factors, double objective, Random& random, Run& run);

/// Looks for a better local minimum: each round adds components, lets all settle, and drops as many of those that
/// would be missed least. on_round(objective, most rounds) follows each. Returns false, before the first, if float
/// is too coarse for it.
template <class Real>
bool refine(const Problem& problem, Factors<Real>& factors, Random& random,
            const std::function<void(double, int)>& on_round, Run& run);

}  // namespace parlearn::detail::nmf
