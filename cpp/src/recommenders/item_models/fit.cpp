#include "recommenders/item_models/fit.hpp"

#include <stdexcept>

#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/item_models/search.hpp"
#include "recommenders/item_models/table_scorer.hpp"

namespace parlearn {
namespace detail {
namespace {

template <class Options>
RecommenderState fit_table(const Interactions& data, const Options& options, const FitExtras& extras, Run& run) {
  OptionFields<Options>::check(options);
  if (extras.warm_start || !extras.checkpoint.path.empty() || extras.checkpoint.resume) {
    throw std::invalid_argument("an item-to-item table is solved in one step, so it takes no warm start or checkpoint");
  }
  RecommenderState model = checked_ranking_state(data, run);
  if (extras.validation) TrainingData(data, run).check_validation(*extras.validation, run);
  learn_table_scorer(tune_table_options(options, extras.validation, model, run), model, run);
  return model;
}

}  // namespace

RecommenderState fit_recommender(const Interactions& data, const ItemKnnOptions& options, const FitExtras& extras,
                                 Run& run) {
  return fit_table(data, options, extras, run);
}

RecommenderState fit_recommender(const Interactions& data, const EaseOptions& options, const FitExtras& extras,
                                 Run& run) {
  return fit_table(data, options, extras, run);
}

}  // namespace detail

Recommender fit_item_knn(const Interactions& data, const ItemKnnOptions& options, const RunContext& context,
                         const FitExtras& extras) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, extras, run), run);
}

Recommender fit_ease(const Interactions& data, const EaseOptions& options, const RunContext& context,
                     const FitExtras& extras) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, extras, run), run);
}

ItemKnnOptions item_knn_settings(const Recommender& model) { return detail::settings_of<ItemKnnOptions>(model); }
EaseOptions ease_settings(const Recommender& model) { return detail::settings_of<EaseOptions>(model); }

}  // namespace parlearn
