#pragma once
#include "factorization/fit.hpp"
#include "ranking/als/fit.hpp"
#include "ranking/robirank/fit.hpp"
#include "recommend/fit_inputs.hpp"

namespace parlearn::test {

/// Collective: the model of this rank's share of the users.
template <class Options>
Recommender fit_on_ranks(const Interactions& share, const Options& options, const FitExtras& extras, detail::Run& run) {
  return detail::finish_fit(detail::fit_recommender(share, options, extras, run), run);
}

}  // namespace parlearn::test
