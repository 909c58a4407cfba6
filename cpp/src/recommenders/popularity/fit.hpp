#pragma once
#include "parlearn/fit_extras.hpp"
#include "parlearn/popularity.hpp"
#include "recommenders/base/state.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<PopularityOptions> {
  static constexpr const char* kKind = "popularity";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("half_life", &PopularityOptions::half_life);
  }

  static void check_resolved(const PopularityOptions& options);
};

extern const ScorerKind kPopularityKind;

RecommenderState fit_recommender(const Interactions& data, const PopularityOptions& options, const FitExtras& extras,
                                 Run& run);

}  // namespace parlearn::detail
