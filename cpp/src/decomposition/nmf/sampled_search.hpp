#pragma once
#include "decomposition/nmf/local_search.hpp"

namespace parlearn::detail::nmf {

/// refine(), on a sample of the rows where X is dense, unpenalised and so tall that a sample determines H.
/// The objectives that it reports are then estimates.
template <class Real>
bool refine_on_sample(const Problem& problem, Factors<Real>& factors, Random& random,
                      const std::function<void(double, int)>& on_round, Run& run);

}  // namespace parlearn::detail::nmf
