#pragma once
// The joint likelihood of the words and their sampled topics, and the priors that raise it. Both are collective.
#include "decomposition/lda/sampler.hpp"

namespace parlearn::detail::lda {

/// log p(w, z) = sum_t [G(V beta) - G(n_t + V beta) + sum_w (G(n_wt + beta) - G(beta))] + the same over documents,
/// with G = log-gamma (Griffiths and Steyvers, 2004).
double log_likelihood(const TopicSampler& sampler, const Priors& priors, Run& run);

/// A few steps of Minka's (2000) fixed-point iteration, for beta and for each topic's alpha.
void learn_priors(const TopicSampler& sampler, Priors& priors, Run& run);

}  // namespace parlearn::detail::lda
