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

// "Deferred" events are those that small updates have added since the last pass over all events.
// An update is small, and skips the pass over all events, while the deferred events total less than 1 /
// kLogEventsPerDeferredEvent of the log. A short log always gets a pass, which takes milliseconds. Beyond
// kMaxSmallUpdateEvents, folding users in one by one costs more than passes do. These are round figures, not tuned.
constexpr std::int64_t kLogEventsPerDeferredEvent = 1000;
constexpr std::int64_t kMinLogForSmallUpdate = 1 << 17;
constexpr std::int64_t kMaxSmallUpdateEvents = 2000;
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
  return size >= kMinLogForSmallUpdate && n_new > 0 && n_new <= kMaxSmallUpdateEvents &&
         (n_deferred + n_new) * kLogEventsPerDeferredEvent < size;
}

}  // namespace

Update::Update(const Recommender& model, const Interactions& data, Duplicates duplicates, bool is_small, Run& run)
    : earlier_(model),
      affected_(is_small ? std::optional(affected_rows(RecommenderAccess::state(model), data, run)) : std::nullopt),
      merged_(affected_ ? *affected_ : RecommenderAccess::state(model), data, duplicates, run),
      new_share_(
          static_cast<double>(data.events.users.size()) /
          static_cast<double>(all().events.users.size() +
                              (affected_ ? RecommenderAccess::state(model).n_events - affected_->n_events : 0))) {}

RecommenderState Update::state(Run& run) const {
  if (!affected_) return checked_ranking_state(all(), run);
  return splice_rows(RecommenderAccess::state(earlier_), all(), run);
}

Recommender update(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                   const Refit& refit, const RunContext& context) {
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
  const Update change(model, data, options.duplicates, !refit && is_small_update(earlier, n_new, n_deferred), run);
  RecommenderState updated = refit ? refit(change.all(), run) : earlier.scorer->update(change, run);
  if (!updated.trend && !refit) updated.trend = update_trend(earlier, updated, run);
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
