#include "recommenders/base/update.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/model_catalog.hpp"
#include "recommenders/base/spliced_rows.hpp"
#include "recommenders/base/trend.hpp"

namespace parlearn {
namespace detail {
namespace {

// Updates are small while they add up to less than this share of the log. A short log gets a pass each time, which
// takes milliseconds; and beyond the most events, folding users in one by one costs more than passes do.
constexpr std::int64_t kEventsForEachDeferred = 1000;
constexpr std::int64_t kShortLog = 1 << 17;
constexpr std::int64_t kMostEventsOfSmallUpdate = 2000;
// The last record of the history after a small update. Its iteration counts the events that no pass has seen.
constexpr const char* kDeferredStage = "deferred";

// Takes that record out, and gives its count.
std::int64_t take_deferred(std::vector<Progress>& history) {
  if (history.empty() || history.back().stage != kDeferredStage) return 0;
  const std::int64_t n_deferred = std::max(history.back().iteration, 0);
  history.pop_back();
  return n_deferred;
}

bool is_small_update(const RecommenderState& model, std::int64_t n_new, std::int64_t n_deferred) {
  const std::int64_t size = model.timeline ? model.timeline->size() : model.n_events;
  return size >= kShortLog && n_new > 0 && n_new <= kMostEventsOfSmallUpdate &&
         (n_deferred + n_new) * kEventsForEachDeferred < size;
}

}  // namespace

Update::Update(const Recommender& model, const Interactions& data, Duplicates duplicates, bool is_small, Run& run)
    : earlier_(model),
      concerned_(is_small ? std::optional(rows_concerned(RecommenderAccess::state(model), data, run)) : std::nullopt),
      merged_(concerned_ ? *concerned_ : RecommenderAccess::state(model), data, duplicates, run),
      new_share_(
          static_cast<double>(data.events.users.size()) /
          static_cast<double>(all().events.users.size() +
                              (concerned_ ? RecommenderAccess::state(model).n_events - concerned_->n_events : 0))) {}

RecommenderState Update::state(Run& run) const {
  if (!concerned_) return describe_likes_data(all(), run);
  return splice_rows(RecommenderAccess::state(earlier_), all(), run);
}

Recommender update(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                   const Refit& afresh, const RunContext& context) {
  const RecommenderState& earlier = RecommenderAccess::state(model);
  if (earlier.shard) {
    earlier.shard->refuse("partial_fit", "fit again with warm_start, or save the model on all ranks and load the file");
  }
  if (!earlier.events) {
    throw std::invalid_argument("partial_fit needs the training events, but the model was saved without them");
  }
  std::vector<Progress> history = earlier.history;
  const std::int64_t n_deferred = take_deferred(history);
  const std::int64_t n_new = (has_occurrences(data) ? data.occurrences.events : data.events).users.size();
  RunContext relabelled = context;
  relabelled.on_progress = [&](const Progress& pass) {
    history.push_back(pass);
    history.back().stage = "update";
    if (context.on_progress) context.on_progress(history.back());
  };
  Run run(relabelled);
  const Update change(model, data, options.duplicates, !afresh && is_small_update(earlier, n_new, n_deferred), run);
  RecommenderState updated = afresh ? afresh(change.all(), run) : earlier.scorer->update(change, run);
  if (!updated.trend && !afresh) updated.trend = update_trend(earlier, updated, run);
  if (change.is_small()) {
    const auto count = static_cast<int>(n_deferred + n_new);
    history.push_back({kDeferredStage, count, count, 0, 0, std::nullopt});
  }
  updated.history = std::move(history);
  return keep_catalog(finish_fit(std::move(updated), run), model, run);
}

}  // namespace detail

Recommender partial_fit(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                        const RunContext& context) {
  return detail::update(model, data, options, {}, context);
}

}  // namespace parlearn
