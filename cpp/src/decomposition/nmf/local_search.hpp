#pragma once
// Escaping poor local minima, by reseeding dead components and by adding and then pruning components.
#include <cstdint>
#include <functional>

#include "decomposition/nmf/factors.hpp"
#include "support/random.hpp"

namespace parlearn::detail::nmf {

/// Reseeds each dead component with the positive part of a random row's residual. W H does not change.
template <class Real>
void reseed_dead_components(const Problem& problem, Factors<Real>& factors, double objective, Random& random, Run& run);

/// Looks for a better local minimum: each round adds components, takes a few iterations, and drops as many of those
/// whose removal raises the objective least. on_round(objective, most rounds) follows each. Returns false, before the
/// first, if float is too coarse for it.
template <class Real>
bool refine(const Problem& problem, Factors<Real>& factors, Random& random,
            const std::function<void(double, int)>& on_round, Run& run);

}  // namespace parlearn::detail::nmf
