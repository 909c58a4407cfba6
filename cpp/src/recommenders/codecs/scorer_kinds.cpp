#include "recommenders/codecs/scorer_kinds.hpp"

#include <array>

#include "parlearn/errors.hpp"
#include "recommenders/bayesian_mf/fit.hpp"
#include "recommenders/blend/fit.hpp"
#include "recommenders/factorization/fit.hpp"
#include "recommenders/implicit_als/fit.hpp"
#include "recommenders/item_models/table_scorer.hpp"
#include "recommenders/popularity/fit.hpp"
#include "recommenders/robirank/fit.hpp"

namespace parlearn::detail {

const ScorerKind& scorer_kind_of(const ContainerReader& file) {
  static constexpr std::array kKinds{
      &kAutoRecommenderKind,      //
      &kMatrixFactorizationKind,  //
      &kBayesianMfKind,           //
      &kImplicitAlsKind,          //
      &kPopularityKind,           //
      &kRoBiRankKind,             //
      &kItemKnnKind,              //
      &kEaseKind,                 //
  };
  for (const ScorerKind* kind : kKinds) {
    if (file.kind() != kind->name) continue;
    if (!file.has_model()) throw ModelFileError(file.name() + " holds an estimator that was not fitted");
    return *kind;
  }
  throw ModelFileError(file.name() + " holds a model of kind \"" + file.kind() +
                       "\", which is no recommender that this release knows; it may be from a newer release");
}

}  // namespace parlearn::detail
