#include "blend/blend_scorer.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

namespace parlearn::detail {
namespace {

constexpr float kLowestScore = -1000;  // scores are logarithms of chances, up to a constant, so none comes near
constexpr std::int64_t kScoredAtOnce = 512;

// A batch is all known users, or all histories.
bool lacks_histories(const RecommenderState& model, const QueryBatch& queries) {
  return !model.events && queries.size > 0 && queries.at(0).user != kUnknown;
}

bool masks_its_own_items(const UserQuery& query) {
  return std::equal(query.masked.begin(), query.masked.end(), query.events.items.begin(), query.events.items.end());
}

class ItemScores {
 public:
  template <class Take>
  void for_items(const RankerNetwork& ranker, QuerySignals& signals, Span<const std::int32_t> items, const Take& take) {
    for (std::int64_t first = 0; first < items.size(); first += kScoredAtOnce) {
      const std::int64_t count = std::min(kScoredAtOnce, items.size() - first);
      ranker.score(signals.features({items.data() + first, count}), hidden_, scores_);
      for (std::int64_t at = 0; at < count; ++at) {
        take(first + at, scores_[at] > kLowestScore ? std::min(scores_[at], -kLowestScore) : kLowestScore);
      }
    }
  }

 private:
  std::vector<float> hidden_;
  std::vector<float> scores_;
};

}  // namespace

const ScorerKind kAutoRecommenderKind{RecommenderKind::kAutoRecommender, OptionFields<AutoRecommenderOptions>::kKind,
                                      &BlendScorer::read};

BlendHistory blend_history(const UserQuery& query, const TimeAxis& axis) {
  if (axis.kind == TimeKind::kNone || query.history.items.empty()) return {query.events.items, {}, query.events.values};
  return {query.history.items, query.history.times, query.history.values};
}

const SignalIndex& BlendScorer::index(const RecommenderState& model, Run& run) const {
  return index_.get([&] {
    if (!model.events) return SignalIndex(blend_.signals, factors().items, nullptr, run);
    const Timeline none;
    const SignalData data{*model.events, model.timeline ? *model.timeline : none, blend_.signals.counts.axis};
    return SignalIndex(blend_.signals, factors().items, &data, run);
  });
}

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

  std::vector<ItemScores> workers(run.threads());
  for_each_query(signals_index, batch, run, [&](std::int64_t at, QuerySignals& signals, int thread) {
    const UserQuery query = queries.at(at);
    CandidateRules rules{request.n, !masks_its_own_items(query), {}};
    if (among != nullptr || !batch.excluded.empty() || batch.masked) {
      rules.allows = [&](std::int32_t item) {
        return request.candidates.allows(item) && !contains(query.masked, item);
      };
    }
    const std::vector<std::int32_t>& candidates = signals.candidates(rules);
    std::vector<std::tuple<float, bool, std::int32_t>> order(candidates.size());
    workers[thread].for_items(*blend_.ranker, signals, candidates, [&](std::int64_t place, float score) {
      order[place] = {-score, contains(query.tie_losers, candidates[place]), candidates[place]};
    });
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
  std::vector<ItemScores> workers(run.threads());
  for_each_query(index(model, run), batch_of(request.queries), run,
                 [&](std::int64_t at, QuerySignals& signals, int thread) {
                   const std::int64_t first = request.offsets[at];
                   workers[thread].for_items(*blend_.ranker, signals,
                                             {request.items.data() + first, request.offsets[at + 1] - first},
                                             [&](std::int64_t place, float score) { scores[first + place] = score; });
                 });
}

double BlendScorer::lowest_score(const RecommenderState& model, Run& run) const {
  return model.events ? kLowestScore : blend_.factors->lowest_score(model, run);
}

}  // namespace parlearn::detail
