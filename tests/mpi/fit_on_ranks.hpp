#pragma once
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/checkpoints/factor_fits.hpp"

namespace parlearn::test {

/// Collective: the model of this rank's share of the users.
template <class Options>
Recommender fit_on_ranks(const Interactions& share, const Options& options, const FitExtras& extras, detail::Run& run) {
  return detail::finish_fit(detail::fit_recommender(share, options, extras, run), run);
}

}  // namespace parlearn::test
