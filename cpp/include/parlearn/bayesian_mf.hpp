#pragma once
#include <cstdint>
#include <optional>

#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// A rating is mean + b_u + c_i + w_u.h_i plus normal noise. Gibbs sampling averages the predictions over the posterior
/// of the factors, the biases, their priors' means and variances, and the noise, so there is no penalty to tune.
struct BayesianMfOptions {
  std::int64_t n_factors = 32;  ///< Of each sample, and of the model that their mean is compressed into.
  /// Sweeps, with the burn-in. Left empty it is 200, or up to 1,000 if the burn-in is long.
  std::optional<int> max_iter;
  /// Learn each user's prior mean from which items the user rated, and each item's from who rated it.
  bool implicit = true;
  std::uint64_t random_state = 0;
};

/// Fits ratings, with the same bits on any number of threads. The model holds a copy of `data`.
/// Throws std::invalid_argument on no events, a non-finite value, an index out of range, a repeated pair or a
/// bad option; also MemoryLimitError and Interrupted.
[[nodiscard]] Recommender fit_bayesian_mf(const Interactions& data, const BayesianMfOptions& options = {},
                                          const RunContext& context = {});

/// The settings that the model ended with. Passed back, they train the same model.
/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] BayesianMfOptions bayesian_mf_settings(const Recommender& model);

}  // namespace parlearn
