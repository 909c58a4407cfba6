#pragma once
#include <memory>

#include "parlearn/bayesian_mf.hpp"
#include "parlearn/fit_extras.hpp"
#include "recommenders/base/state.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

struct FactorModel;
struct FoldInPrior;

template <>
struct OptionFields<BayesianMfOptions> {
  using Options = BayesianMfOptions;
  static constexpr const char* kKind = "bayesian_mf";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_factors", &Options::n_factors);
    visit("max_iter", &Options::max_iter);
    visit("implicit", &Options::implicit);
    visit("random_state", &Options::random_state);
  }

  static void check_resolved(const Options& options);
};

extern const ScorerKind kBayesianMfKind;

std::shared_ptr<Scorer> make_scorer(const BayesianMfOptions& resolved, FactorModel&& learned, FoldInPrior&& prior);

RecommenderState fit_recommender(const Interactions& data, const BayesianMfOptions& options, const FitExtras& extras,
                                 Run& run);

}  // namespace parlearn::detail
