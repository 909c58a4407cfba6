#include "recommend/update.hpp"

#include <stdexcept>
#include <utility>
#include <vector>

#include "recommend/fit_inputs.hpp"
#include "recommend/model_catalog.hpp"
#include "recommend/trend.hpp"

namespace parlearn {
namespace detail {

Update::Update(const Recommender& model, const Interactions& data, Duplicates duplicates, Run& run)
    : earlier_(model),
      merged_(RecommenderAccess::state(model), data, duplicates, run),
      new_share_(static_cast<double>(data.events.users.size()) / static_cast<double>(all().events.users.size())) {}

RecommenderState Update::state(Run& run) const { return describe_likes_data(all(), run); }

Recommender update(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                   const Refit& afresh, const RunContext& context) {
  const RecommenderState& earlier = RecommenderAccess::state(model);
  if (earlier.share) {
    earlier.share->refuse("partial_fit", "fit again with warm_start, or save the model on all ranks and load the file");
  }
  if (!earlier.events) {
    throw std::invalid_argument("partial_fit needs the training events, but the model was saved without them");
  }
  std::vector<Progress> history = earlier.history;
  RunContext relabelled = context;
  relabelled.on_progress = [&](const Progress& pass) {
    history.push_back(pass);
    history.back().stage = "update";
    if (context.on_progress) context.on_progress(history.back());
  };
  Run run(relabelled);
  const Update change(model, data, options.duplicates, run);
  RecommenderState updated = afresh ? afresh(change.all(), run) : earlier.scorer->update(change, run);
  if (!updated.trend && !afresh) updated.trend = update_trend(earlier, updated, run);
  updated.history = std::move(history);
  return keep_catalog(finish_fit(std::move(updated), run), model, run);
}

}  // namespace detail

Recommender partial_fit(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                        const RunContext& context) {
  return detail::update(model, data, options, {}, context);
}

}  // namespace parlearn
