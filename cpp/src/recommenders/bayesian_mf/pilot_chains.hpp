#pragma once
// The priors' variances move slowly, so a chain of a few hundred sweeps keeps about as many active factors as it starts
// with. Too few miss a signal that is near the noise, and too many overfit ratings with heavy tails. So short chains
// start with more and more of them, for as long as that lowers the error on held-out ratings.
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/bayesian_mf.hpp"

namespace parlearn::detail {

/// The threshold of spectral_start.hpp, for a chain of `n_sweeps`. The other arguments are as for RatingSampler.
/// The pilots' sweeps are logged as the stage "search".
double choose_start_threshold(Csr&& ratings, double unit, const BayesianMfOptions& options, int n_sweeps,
                              std::vector<Progress>& history, Run& run);

}  // namespace parlearn::detail
