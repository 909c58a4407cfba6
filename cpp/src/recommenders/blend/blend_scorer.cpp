#include "recommenders/blend/blend_scorer.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "recommenders/blend/item_scores.hpp"

namespace parlearn::detail {
namespace {

// Whether the query masks exactly the items of its events, as under exclude_seen.
bool masks_its_own_items(const UserQuery& query) {
  return std::equal(query.masked.begin(), query.masked.end(), query.events.items.begin(), query.events.items.end());
}

std::vector<ItemScores> scores_by_thread(const BlendModel& blend, const NewItems* new_items, Run& run) {
  std::vector<ItemScores> workers;
  workers.reserve(run.threads());
  for (int thread = 0; thread < run.threads(); ++thread) workers.emplace_back(blend, new_items);
  return workers;
}

}  // namespace

const ScorerKind kAutoRecommenderKind{RecommenderKind::kAutoRecommender, OptionFields<AutoRecommenderOptions>::kKind,
                                      &BlendScorer::read};

History blend_history(const UserQuery& query, const TimeAxis& axis) {
  if (axis.kind == TimeKind::kNone || query.history.items.empty()) return {query.events.items, query.events.values, {}};
  return query.history;
}

const SignalIndex& BlendScorer::index(const RecommenderState& model, Run& run) const {
  return index_.get([&] {
    const NewItems* cold_items = new_items(model, run);
    const Span<const std::int32_t> left_out = cold_items != nullptr ? cold_items->items : Span<const std::int32_t>();
    if (!model.events) return SignalIndex(blend_.signals, factors().items, nullptr, run, left_out);
    const Timeline none;
    const SignalData data{*model.events, model.timeline ? *model.timeline : none, blend_.signals.counts.axis};
    return SignalIndex(blend_.signals, factors().items, &data, run, left_out);
  });
}

const NewItems* BlendScorer::new_items(const RecommenderState& model, Run& run) const {
  if (!blend_.content) return nullptr;
  const NewItems& cold_items = new_items_.get([&] { return NewItems(*blend_.content, model, factors().items, run); });
  return cold_items.items.empty() ? nullptr : &cold_items;
}

bool BlendScorer::is_cold(const RecommenderState& model, const UserQuery& query) const {
  if (!Scorer::is_cold(model, query)) return false;
  for (std::int64_t place = 0; blend_.content && place < query.events.items.size(); ++place) {
    const std::int32_t item = query.events.items[place];
    const bool has_content =
        !is_trained(model.items, item) && blend_.content->space(factors().items).has_features(item);
    if (has_content && query.events.values[place] > 0) return false;
  }
  return true;
}

// A given history, and any query of a model validated by kLast, is a next-item query: it has no times and no user
// factors, as in query_of in training_lists.cpp.
BlendBatch BlendScorer::batch_of(const QueryBatch& queries) const {
  return {queries.size, [this, &queries](std::int64_t at) {
            const UserQuery given = queries.at(at);
            BlendQuery query{blend_history(given, blend_.signals.counts.axis), given.user};
            if (given.user == kUnknown || split_ == Split::kLast) {
              query.history.times = {};
            } else {
              query.factors = factors().users.row(given.user);
            }
            return query;
          }};
}

void BlendScorer::select(const RecommenderState& model, const ListRequest& request, Run& run) const {
  const QueryBatch& queries = request.queries;
  if (lacks_histories(model, queries)) {
    blend_.factors->select(model, request, run);
    return;
  }
  const SignalIndex& signals_index = index(model, run);
  BlendBatch batch = batch_of(queries);
  batch.n = request.n;
  batch.excluded = request.candidates.excluded;
  const ItemFilter* among = request.candidates.among;
  for (int dense = 0; among != nullptr && dense < signals_index.n_dense(); ++dense) {
    batch.among[dense] =
        &among->derived(&signals_index.packed[dense], [&] { return signals_index.pack(dense, among->items(), run); });
  }
  for (std::int64_t at = 0; at < queries.size && !batch.masked; ++at) {
    const UserQuery query = queries.at(at);
    if (query.masked.empty() || masks_its_own_items(query)) continue;
    batch.masked = [&](std::int64_t other) { return queries.at(other).masked; };
  }

  const NewItems* cold_items = new_items(model, run);
  std::vector<ItemScores> workers = scores_by_thread(blend_, cold_items, run);
  for_each_query(signals_index, batch, run, [&](std::int64_t at, QuerySignals& signals, int thread) {
    const UserQuery query = queries.at(at);
    CandidateRules rules{request.n, !masks_its_own_items(query), {}};
    if (among != nullptr || !batch.excluded.empty() || batch.masked) {
      rules.allows = [&](std::int32_t item) {
        return request.candidates.allows(item) && !contains(query.masked, item);
      };
    }
    const std::vector<std::int32_t>& candidates = signals.candidates(rules);
    std::vector<std::tuple<float, bool, std::int32_t>> order;
    order.reserve(candidates.size());
    const auto add = [&](std::int32_t item, float score) {
      order.emplace_back(-score, contains(query.tie_losers, item), item);
    };
    const std::vector<float>& known_scores = workers[thread].score_known(signals, candidates);
    for (std::size_t place = 0; place < candidates.size(); ++place) {
      if (!contains(signals_index.left_out, candidates[place])) add(candidates[place], known_scores[place]);
    }
    if (cold_items != nullptr) {
      const std::vector<float>& new_scores = workers[thread].score_new(signals);
      TopK best;
      best.reset(request.n + query.tie_losers.size(), TopK::kAnyFinite);
      for (std::size_t place = 0; place < new_scores.size(); ++place) {
        const std::int32_t item = cold_items->items[place];
        if (new_scores[place] < best.threshold() || contains(query.masked, item)) continue;
        if (request.candidates.allows(item)) best.offer(item, new_scores[place]);
      }
      for (const ScoredId entry : best.unordered()) add(entry.id(), entry.score());
    }
    std::vector<std::int32_t> items(std::min<std::size_t>(request.n, order.size()));
    std::vector<float> scores(items.size());
    std::partial_sort(order.begin(), order.begin() + static_cast<std::int64_t>(items.size()), order.end());
    for (std::size_t rank = 0; rank < items.size(); ++rank) {
      scores[rank] = -std::get<0>(order[rank]);
      items[rank] = std::get<2>(order[rank]);
    }
    request.deliver(at, items, scores);
  });
}

void BlendScorer::score(const RecommenderState& model, const PairRequest& request, Span<double> scores,
                        Run& run) const {
  if (lacks_histories(model, request.queries)) {
    blend_.factors->score(model, request, scores, run);
    return;
  }
  const NewItems* cold_items = new_items(model, run);
  std::vector<ItemScores> workers = scores_by_thread(blend_, cold_items, run);
  for_each_query(index(model, run), batch_of(request.queries), run,
                 [&](std::int64_t at, QuerySignals& signals, int thread) {
                   const std::int64_t first = request.offsets[at];
                   const Span<const std::int32_t> items(request.items.data() + first, request.offsets[at + 1] - first);
                   const std::vector<float>& known_scores = workers[thread].score_known(signals, items);
                   std::copy(known_scores.begin(), known_scores.end(), scores.data() + first);
                   const std::vector<float>* new_scores = nullptr;
                   for (std::int64_t pair = 0; cold_items != nullptr && pair < items.size(); ++pair) {
                     const std::int32_t place = cold_items->place_of(items[pair]);
                     if (place == kUnknown) continue;
                     if (new_scores == nullptr) new_scores = &workers[thread].score_new(signals);
                     scores[first + pair] = (*new_scores)[place];
                   }
                 });
}

double BlendScorer::lowest_score(const RecommenderState& model, Run& run) const {
  return model.events ? kLowestBlendScore : blend_.factors->lowest_score(model, run);
}

}  // namespace parlearn::detail
