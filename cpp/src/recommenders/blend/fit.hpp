#pragma once
#include "parlearn/auto_recommender.hpp"
#include "parlearn/fit_extras.hpp"
#include "recommenders/base/state.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<AutoRecommenderOptions> {
  using Options = AutoRecommenderOptions;
  static constexpr const char* kKind = "auto_recommender";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_factors", &Options::n_factors);
    visit("validation_split", &Options::validation_split);
    visit("signals", &Options::signals);
    visit("random_state", &Options::random_state);
  }

  static void check_resolved(const Options& options);
};

extern const ScorerKind kAutoRecommenderKind;

/// Of the extras, it takes only validation events.
RecommenderState fit_recommender(const Interactions& data, const AutoRecommenderOptions& options,
                                 const FitExtras& extras, Run& run);

}  // namespace parlearn::detail
