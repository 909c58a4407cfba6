#include "recommenders/blend/training_lists.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// These sample sizes bound the work, and are not tuned.
constexpr std::int64_t kRandomNegatives = 10;
constexpr std::int64_t kNdcgCutoff = 10;
constexpr std::int64_t kImportanceQueries = 100;

// The member of the ensemble that holds this user's lists out.
int fold_of_user(std::int32_t user) { return static_cast<int>(Random(0, Stream::kParts, user).below(kMembers)); }

BlendQuery query_of(const ValidationTask& task, const HeldOutQuery& held) {
  const bool is_whole_past = held.begin == held.end;
  BlendQuery query{is_whole_past ? history_in(task.future.past, held.user)
                                 : history_between(task.log, held.begin, held.end)};
  if (is_whole_past) query.user = held.is_known ? held.user : kUnknown;
  if (task.is_next_item_query(held)) {
    query.history.times = {};
  } else {
    query.factors = task.user_factors.row(held.user);
  }
  return query;
}

bool is_target_of(const HeldOutQuery& query, std::int32_t item) {
  return std::binary_search(query.targets.begin(), query.targets.end(), item);
}

void append_row(MatrixView<const float> features, std::int64_t row, float offset, RankedList& list) {
  list.features.insert(list.features.end(), features.row(row), features.row(row + 1));
  list.offsets.push_back(offset);
}

class TrainingListSampler {
 public:
  TrainingListSampler(const ValidationTask& task, const HeldOutQuery& query, QuerySignals& signals, Random random)
      : task_(task), query_(query), signals_(signals), random_(random), candidates_(signals.candidates({})) {}

  // The targets among the candidates, against a sample that favours those which the default weights put first.
  // Two random non-candidates teach the ranker to score the rest of the catalogue lower.
  RankedList candidate_list() {
    std::vector<std::int32_t> items;
    std::copy_if(candidates_.begin(), candidates_.end(), std::back_inserter(items),
                 [&](std::int32_t item) { return is_target_of(query_, item) && was_liked(item); });
    RankedList list = start(items, 1);
    if (list.n_targets == 0) return list;
    std::copy_if(candidates_.begin(), candidates_.end(), std::back_inserter(items),
                 [&](std::int32_t item) { return !is_target_of(query_, item); });
    const auto n_candidates = static_cast<std::int64_t>(items.size());
    add_random_non_candidates(2, items);
    const MatrixView<const float> features = signals_.features(items);
    const std::vector<float> ranks = ranks_by_default_weights(features, items);
    const float sampling_scale = 6 + (2 * static_cast<float>(list.n_targets));
    list.features.reserve(static_cast<std::size_t>(5 * sampling_scale) * kFeatures);
    for (std::int64_t row = 0; row < features.rows(); ++row) {
      const float probability = row < n_candidates ? sampling_scale / (sampling_scale + ranks[row]) : 1;
      if (row < list.n_targets || random_.uniform() < probability)
        append_row(features, row, -std::log(probability), list);
    }
    return list;
  }

  // The other targets against random items, which teaches the order that a filter or a given pair needs.
  RankedList non_candidate_list() {
    std::vector<std::int32_t> items;
    std::copy_if(query_.targets.begin(), query_.targets.end(), std::back_inserter(items),
                 [&](std::int32_t item) { return is_non_candidate(item); });
    random_.shuffle(items);
    items.resize(std::min<std::size_t>(items.size(), 2));
    RankedList list = start(items, 0.5F);
    if (list.n_targets == 0) return list;
    add_random_non_candidates(kRandomNegatives, items);
    const MatrixView<const float> features = signals_.features(items);
    for (std::int64_t row = 0; row < features.rows(); ++row) append_row(features, row, 0, list);
    return list;
  }

 private:
  [[nodiscard]] RankedList start(const std::vector<std::int32_t>& targets, float weight) const {
    weight *= (task_.is_primary(query_) ? 1 : 0.3F) / std::sqrt(static_cast<float>(query_.targets.size()));
    return {{}, {}, static_cast<std::int64_t>(targets.size()), weight, fold_of_user(query_.user)};
  }

  // Items that occur only in the held-out events would leak: the ranker would learn to favour items with no events.
  [[nodiscard]] bool was_liked(std::int32_t item) const {
    return task_.index.signals.counts.sums.row(item)[ItemCounts::kUsers] > 0;
  }

  [[nodiscard]] bool is_non_candidate(std::int32_t item) const {
    return was_liked(item) && !std::binary_search(candidates_.begin(), candidates_.end(), item);
  }

  void add_random_non_candidates(std::int64_t draws, std::vector<std::int32_t>& items) {
    for (; draws > 0; --draws) {
      const auto item = static_cast<std::int32_t>(random_.below(task_.index.n_items()));
      if (is_non_candidate(item) && !is_target_of(query_, item)) items.push_back(item);
    }
  }

  // Seen items and unseen ones are ranked apart, since the default weights do not know which the data favours.
  [[nodiscard]] std::vector<float> ranks_by_default_weights(MatrixView<const float> features,
                                                            const std::vector<std::int32_t>& items) const {
    std::vector<ScoredId> order;
    for (std::int32_t row = 0; row < features.rows(); ++row) {
      static constexpr std::array<float, kFeatures> kWeights = default_linear_weights();
      float score = 0;
#pragma omp simd reduction(+ : score)
      for (std::int64_t col = 0; col < kFeatures; ++col) score += kWeights[col] * features(row, col);
      order.emplace_back(row, score + features(row, kDecayedCount));
    }
    std::sort(order.begin(), order.end(), std::greater<>());
    std::vector<float> ranks(order.size());
    std::array<float, 2> next_rank{};
    for (const ScoredId entry : order) {
      const bool is_seen = signals_.is_seen(items[entry.id()]);
      ranks[entry.id()] = next_rank[is_seen ? 1 : 0];
      next_rank[is_seen ? 1 : 0] += is_seen ? 3 : 1;
    }
    return ranks;
  }

  const ValidationTask& task_;
  const HeldOutQuery& query_;
  QuerySignals& signals_;
  Random random_;
  const std::vector<std::int32_t>& candidates_;
};

// One query's NDCG under each standalone feature, and at kBlend under the ranker; and each signal's importance.
struct QueryScores {
  static constexpr std::size_t kBlend = kStandaloneFeatures.size();

  bool has_new_target = false;
  std::array<std::array<double, 2>, kBlend + 1> ndcg{};  // without and with repeats
  std::array<double, kSignals> importances{};
};

class QueryScorer {
 public:
  QueryScorer(const HeldOutQuery& query, QuerySignals& signals)
      : items_(signals.candidates({})), features_(signals.features(items_)), scores_(items_.size()) {
    for (const std::int32_t item : items_) is_target_.push_back(is_target_of(query, item));
    n_targets_[1] = static_cast<std::int64_t>(query.targets.size());
    for (const std::int32_t item : query.targets) n_targets_[0] += signals.is_seen(item) ? 0 : 1;
  }

  QueryScores operator()(const RankerNetwork* ranker, bool finds_importance) {
    QueryScores result{n_targets_[0] > 0};
    if (std::find(is_target_.begin(), is_target_.end(), true) == is_target_.end() && !finds_importance) return result;
    for (std::size_t at = 0; at < kStandaloneFeatures.size(); ++at) {
      for (std::int64_t row = 0; row < features_.rows(); ++row) scores_[row] = features_(row, kStandaloneFeatures[at]);
      const bool is_of_repeats = signal_of_feature(kStandaloneFeatures[at]) == kRepeatSignal;
      result.ndcg[at] = {is_of_repeats ? 0 : ndcg(false), ndcg(true)};
    }
    if (ranker == nullptr) return result;
    ranker->score(features_, hidden_, scores_);
    result.ndcg[QueryScores::kBlend] = {ndcg(false), ndcg(true)};
    for (int signal = 0; finds_importance && signal < kSignals; ++signal)
      result.importances[signal] = importance_of(signal, *ranker);
    return result;
  }

 private:
  double ndcg(bool with_repeats) {
    best_.reset(kNdcgCutoff, TopK::kAnyFinite);
    for (std::int32_t row = 0; row < features_.rows(); ++row) {
      if (with_repeats || features_(row, kIsSeen) == 0) best_.offer(row, scores_[row]);
    }
    const std::vector<ScoredId>& list = best_.best_first();
    double gain = 0;
    double ideal = 0;
    for (std::int64_t rank = 0; rank < kNdcgCutoff; ++rank) {
      const double discount = 1 / std::log2(2.0 + static_cast<double>(rank));
      ideal += rank < n_targets_[with_repeats ? 1 : 0] ? discount : 0;
      gain += rank < static_cast<std::int64_t>(list.size()) && is_target_[list[rank].id()] ? discount : 0;
    }
    return gain > 0 ? gain / ideal : 0;
  }

  // The standard deviation of the change in score when the signal's features take their means over the candidates,
  // with each candidate weighted by its probability under the ranker.
  double importance_of(int signal, const RankerNetwork& ranker) {
    const std::int64_t size = features_.rows();
    if (size == 0) return 0;
    std::vector<double> probabilities(size);
    const float highest = *std::max_element(scores_.begin(), scores_.end());
    for (std::int64_t row = 0; row < size; ++row) probabilities[row] = std::exp(scores_[row] - highest);
    const auto mean = [&, total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0)](const auto& term) {
      double sum = 0;
      for (std::int64_t row = 0; row < size; ++row) sum += probabilities[row] * term(row);
      return sum / total;
    };
    std::vector<float> ablated(features_.data(), features_.row(size));
    for (std::int64_t col = 0; col < kFeatures; ++col) {
      if (signal_of_feature(col) != signal) continue;
      const auto column_mean = static_cast<float>(mean([&](std::int64_t row) { return features_(row, col); }));
      for (std::int64_t row = 0; row < size; ++row) ablated[(row * kFeatures) + col] = column_mean;
    }
    std::vector<float> without;
    ranker.score({ablated.data(), size, kFeatures}, hidden_, without);
    const double shift = mean([&](std::int64_t row) { return scores_[row] - without[row]; });
    return std::sqrt(mean([&](std::int64_t row) { return std::pow(scores_[row] - without[row] - shift, 2); }));
  }

  const std::vector<std::int32_t>& items_;
  MatrixView<const float> features_;
  std::vector<float> scores_;
  std::vector<float> hidden_;
  std::vector<bool> is_target_;
  std::array<std::int64_t, 2> n_targets_{};
  TopK best_;
};

ListScore mean_score(const std::vector<QueryScores>& queries, std::size_t ranking) {
  ListScore score;
  double n_new = 0;
  double squares = 0;
  for (const QueryScores& query : queries) {
    n_new += query.has_new_target ? 1 : 0;
    score.new_items += query.ndcg[ranking][0];
    squares += std::pow(query.ndcg[ranking][0], 2);
    score.with_repeats += query.ndcg[ranking][1] / static_cast<double>(queries.size());
  }
  n_new = std::max(n_new, 1.0);
  score.new_items /= n_new;
  score.standard_error = std::sqrt(std::max(0.0, (squares / n_new) - std::pow(score.new_items, 2)) / n_new);
  return score;
}

}  // namespace

void add_ranked_lists(const ValidationTask& task, std::vector<RankedList>& lists, Run& run) {
  const std::vector<HeldOutQuery>& queries = task.future.queries;
  std::vector<RankedList> sampled(2 * queries.size());
  const BlendBatch batch{static_cast<std::int64_t>(queries.size()),
                         [&](std::int64_t at) {
                           BlendQuery query = query_of(task, queries[at]);
                           // Some anonymous queries omit user neighbours, so that the ranker also works without them.
                           query.skips_neighbors = !queries[at].is_known && at % 8 == 1;
                           return query;
                         },
                         kNdcgCutoff};
  for_each_query(task.index, batch, run, [&](std::int64_t at, QuerySignals& signals, int /*thread*/) {
    TrainingListSampler sampler(task, queries[at], signals, Random(task.seed, Stream::kNegatives, at));
    sampled[2 * at] = sampler.candidate_list();
    if (at % 4 == 0) sampled[(2 * at) + 1] = sampler.non_candidate_list();
  });
  for (RankedList& list : sampled) {
    if (list.size() > list.n_targets) lists.push_back(std::move(list));
  }
}

SignalScores score_signals(const ValidationTask& task, bool primary, std::int64_t most,
                           const std::vector<RankerNetwork>& members, Run& run) {
  std::vector<const HeldOutQuery*> queries;
  for (const HeldOutQuery& query : task.future.queries) {
    if (task.is_primary(query) == primary && static_cast<std::int64_t>(queries.size()) < most)
      queries.push_back(&query);
  }
  std::vector<QueryScores> results(queries.size());
  const BlendBatch batch{static_cast<std::int64_t>(queries.size()),
                         [&](std::int64_t at) { return query_of(task, *queries[at]); }, kNdcgCutoff};
  for_each_query(task.index, batch, run, [&](std::int64_t at, QuerySignals& signals, int /*thread*/) {
    const RankerNetwork* ranker = members.empty() ? nullptr : &members[fold_of_user(queries[at]->user)];
    results[at] = QueryScorer(*queries[at], signals)(ranker, ranker != nullptr && at < kImportanceQueries);
  });

  SignalScores scores{{}, mean_score(results, QueryScores::kBlend)};
  for (std::size_t at = 0; at < kStandaloneFeatures.size(); ++at) {
    const ListScore score = mean_score(results, at);
    ListScore& best = scores.alone[signal_of_feature(kStandaloneFeatures[at])];
    if (score.new_items > best.new_items) best = {score.new_items, best.with_repeats, score.standard_error};
    best.with_repeats = std::max(best.with_repeats, score.with_repeats);
  }
  for (const QueryScores& result : results) {
    for (int signal = 0; signal < kSignals; ++signal)
      scores.importances[signal] += task.index.signals.used[signal] ? result.importances[signal] : 0;
  }
  const double total = std::accumulate(scores.importances.begin(), scores.importances.end(), 0.0);
  for (double& part : scores.importances) part = total > 0 ? part / total : 0;
  return scores;
}

}  // namespace parlearn::detail
