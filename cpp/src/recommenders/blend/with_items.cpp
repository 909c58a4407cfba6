// A catalogue's new items join the model with no events, and only the content signal is fitted.
#include <algorithm>
#include <memory>
#include <utility>

#include "recommenders/blend/blend_scorer.hpp"
#include "recommenders/blend/zero_extended.hpp"
#include "recommenders/robirank/fit.hpp"

namespace parlearn::detail {
namespace {

// All but the scorer.
std::shared_ptr<RecommenderState> extended_state(const RecommenderState& model, const IdMap& items) {
  auto state = std::make_shared<RecommenderState>();
  state->users = {model.users.ids, copy_of(model.users.counts), copy_of(model.users.likes)};
  state->items = {items, zero_extended(model.items.counts, items.size()),
                  zero_extended(model.items.likes, items.size())};
  state->mean = model.mean;
  state->lowest = model.lowest;
  state->highest = model.highest;
  state->typical_like = model.typical_like;
  state->n_events = model.n_events;
  state->are_counts = model.are_counts;
  state->history = model.history;
  if (model.trend) state->trend = {model.trend->half_life, zero_extended(model.trend->shares, items.size())};
  if (const auto& log = model.timeline) {
    state->timeline = {log->kind, copy_of(log->offsets), copy_of(log->items), copy_of(log->times),
                       copy_of(log->values)};
  }
  if (model.events) {
    Csr& events = state->events.emplace();
    events.rows = model.events->rows;
    events.cols = items.size();
    events.offsets = copy_of(model.events->offsets);
    events.indices = copy_of(model.events->indices);
    events.values = copy_of(model.events->values);
  }
  return state;
}

}  // namespace

std::shared_ptr<const RecommenderState> BlendScorer::with_items(const RecommenderState& model,
                                                                const CatalogItems& items, Run& run) const {
  if (items.features == nullptr) return nullptr;
  const std::int32_t n_items = items.ids.size();
  const Buffer<std::int32_t>& counts = model.items.counts;
  if (n_items == counts.size() && std::find(counts.begin(), counts.end(), 0) == counts.end()) return nullptr;
  auto features = std::make_shared<Csr>(normalized_item_features(items, run));
  if (features->size() == 0) return nullptr;

  std::shared_ptr<RecommenderState> state = extended_state(model, items.ids);
  Matrix item_factors = zero_extended(factors().items, n_items);
  auto content = fit_content(std::move(features), *state, blend_.content ? blend_.content->mix : kDefaultContentWeights,
                             blend_.settings.random_state, item_factors, run);
  const Signals& signals = blend_.signals;
  state->scorer = std::make_shared<BlendScorer>(
      BlendModel{blend_.settings,
                 {signals.used, signals.counts.advanced(n_items, signals.counts.axis.now), signals.tables,
                  zero_extended(signals.sequence, n_items)},
                 make_scorer(std::any_cast<RoBiRankOptions>(blend_.factors->settings()),
                             {{zero_extended(factors().users, model.users.ids.size())}, {std::move(item_factors)}}),
                 blend_.ranker,
                 blend_.measured,
                 blend_.scores,
                 blend_.n_fitted,
                 std::move(content)});
  return state;
}

}  // namespace parlearn::detail
