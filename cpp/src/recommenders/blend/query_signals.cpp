#include "recommenders/blend/query_signals.hpp"

#include <algorithm>
#include <cmath>

#include "recommenders/base/sort_distinct.hpp"
#include "recommenders/blend/vector_math.hpp"
#include "support/prefetch.hpp"

namespace parlearn::detail {
namespace {

// The recency weight falls by this factor with each earlier like. The counts below bound the work for one query. No
// separate tuning of these constants is recorded.
constexpr float kRecencyDecay = 0.65F;
constexpr std::int64_t kMixedCandidates = 100;      // the best by mix_
constexpr std::int64_t kCountedOccurrences = 4096;  // earlier ones only mark their items as seen
constexpr float kMinRecencyWeight = 0.02F;
constexpr std::int64_t kSecondHopSources = 16;  // the unseen items whose own neighbours are scored too
constexpr std::int64_t kPopularCandidates = 15;
constexpr std::int64_t kMaxPopularScan = 2000;  // so that a narrow filter does not cost a scan of all items
constexpr std::int64_t kSeenCandidates = 100;   // from the history itself, for repeats
constexpr std::int64_t kTopMixedItems = 20;
constexpr std::int64_t kQueryVectors = 32;
// The columns of query_vectors_: the user's factors, the mean directions of the whole and of the recent profile, and
// then the unit factors of the profile's latest items.
enum QueryVector : std::uint8_t { kUserVector, kHistoryVector, kRecentVector, kFirstItemVector };

// How much each sparse score counts in the choice of candidates.
constexpr std::array<float, kSparseScores> kMixWeights{1, 0.5F, 0.3F, 0, 1, 0.5F, 0.5F, 0.2F, 1, 0, 1, 0.5F};

// ln(value) within 0.004, for a normal value above 0. Unlike std::log, it vectorises.
float fast_log(float value) {
  std::int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const float rest = static_cast<float>(bits & 0x7FFFFF) * 0x1p-23F;
  return 0.6931472F * ((static_cast<float>(bits - 0x3F800000) * 0x1p-23F) + (0.3466F * rest * (1 - rest)));
}

// A query reads hundreds of short rows from all over large tables, so it would otherwise wait for each.
void prefetch_row(const Csr* table, std::int32_t row) {
  if (table == nullptr || row >= table->rows) return;
  const std::int64_t first = table->offsets[row], size = table->row_size(row);
  prefetch_bytes(table->indices.data() + first, size * std::int64_t{sizeof(std::int32_t)});
  prefetch_bytes(table->values.data() + first, size * std::int64_t{sizeof(float)});
}

float normalize(std::vector<float>& vector) {
  const float norm = std::sqrt(padded_dot(vector.data(), vector.data(), static_cast<std::int64_t>(vector.size())));
  for (float& entry : vector) entry = norm > 1e-6F ? entry / norm : 0;
  return norm;
}

}  // namespace

QuerySignals::QuerySignals(const SignalIndex& index)
    : index_(index), slot_of_(index.n_items()), items_(1), query_vectors_(index.factors.cols(), kQueryVectors) {}

inline std::int32_t QuerySignals::slot(std::int32_t item) {
  if (slot_of_[item] == 0) {
    slot_of_[item] = static_cast<std::int32_t>(items_.size());
    items_.push_back(item);
    sparse_scores_.emplace_back();
  }
  return slot_of_[item];
}

// Adds weights[k] times the table's row to the sparse score `first` + k, for each k.
template <std::size_t Size>
void QuerySignals::accumulate_row(const Csr* rows, std::int32_t row, SparseScore first,
                                  const std::array<float, Size>& weights) {
  if (rows == nullptr || row >= rows->rows) return;
  const Csr& table = *rows;
  const std::array<float, Size> own = weights;
  const std::int32_t* indices = table.indices.data();
  const float* values = table.values.data();
  for (std::int64_t at = table.offsets[row], end = table.offsets[row + 1]; at < end; ++at) {
    const std::int32_t place = slot(indices[at]);
    const float value = values[at];
    float* sums = sparse_scores_[place].data() + first;
    for (std::size_t lane = 0; lane < Size; ++lane) sums[lane] += own[lane] * value;
  }
}

void QuerySignals::load(const BlendQuery& query, const DenseResults& dense) {
  query_ = &query;
  dense_ = &dense;
  for (const std::int32_t item : items_) slot_of_[item] = 0;
  items_.resize(1);
  sparse_scores_.assign(1, {});
  read_history();
  apply_tables();
  apply_user_neighbors();
  normalize_sparse_scores();
  apply_second_hop();
  describe_query();
}

// Walks the history from its latest occurrence back, and fills in seen_ and profile_.
void QuerySignals::read_history() {
  const History& history = query_->history;
  const TimeAxis& axis = index_.signals.counts.axis;
  const bool is_ordered = axis.kind != TimeKind::kNone;
  const bool is_timed = !history.times.empty() && axis.span > 0;
  const std::int64_t stride = profile_stride(axis, history);
  seen_.assign(1, {});
  profile_.clear();
  float recency = 1;
  std::int64_t later_timestamps = 0;  // the distinct times of likes after this one
  std::int64_t later = -1;            // the place of the like that was visited last
  for (std::int64_t steps = 0; steps < history.size(); ++steps) {
    const std::int64_t place = history.size() - 1 - steps;
    const std::int32_t at = slot(history.items[place]);
    const bool is_latest = at > n_seen();
    if (!is_latest && steps >= kCountedOccurrences) continue;
    const double age = is_timed ? std::clamp((axis.now - history.times[place]) / axis.span, 0.0, 4.0) : 0;
    if (is_latest) {
      const float centered_value = history.values.empty() ? 0
                                   : history.is_like(place)
                                       ? log_value(history.value(place)) - index_.items.mean_log_value
                                       : -1;
      seen_.push_back({0, 0, static_cast<float>(steps), static_cast<float>(age), std::round(64 * centered_value) / 64});
    }
    Seen& seen = seen_[at];
    if (!history.is_like(place)) continue;
    if (later >= 0) {
      const bool is_same_instant = is_timed && history.times[place] == history.times[later];
      later_timestamps += is_same_instant ? 0 : 1;
      recency *= is_same_instant ? 0.95F : kRecencyDecay;
    }
    later = place;
    seen.n_likes += 1;
    seen.decayed_count += is_timed ? static_cast<float>(std::exp2(-age / 0.15)) : is_ordered ? recency : 0;
    if (is_ordered && recency > kMinRecencyWeight) {
      seen.recent_weight += recency;
      seen.last_weight = later_timestamps == 0 ? 1 : seen.last_weight;
    }
    const bool has_room = !is_ordered || static_cast<std::int64_t>(profile_.size()) < kProfileLength;
    if (seen.history_weight == 0 && has_room && steps % stride == 0) {
      seen.history_weight = profile_weight(axis, history, steps);
      profile_.emplace_back(history.items[place], seen.history_weight);
    }
  }
}

void QuerySignals::apply_tables() {
  const BlendTables& tables = index_.signals.tables;
  for (std::int32_t at = 1, n_dislikes = 0; at <= n_seen(); ++at) {
    const Seen seen = seen_[at];
    const std::int32_t item = items_[at];
    const bool is_dislike = seen.n_likes == 0 && ++n_dislikes <= kProfileLength;
    if (seen.history_weight == 0 && !is_dislike) continue;
    if (at < n_seen()) {
      for (const auto table : {kNeighborTable, kEaseTable}) prefetch_row(tables[table].get(), items_[at + 1]);
    }
    const float value_weight =
        is_dislike ? seen.centered_value : seen.history_weight * std::clamp(seen.centered_value, -2.0F, 2.0F);
    accumulate_row<4>(tables[kNeighborTable].get(), item, kItemKnnOfHistory,
                      {seen.history_weight, seen.recent_weight, seen.last_weight, value_weight});
    accumulate_row<1>(tables[kEaseTable].get(), item, kEaseOfHistory, {seen.history_weight});
    if (seen.recent_weight == 0) continue;
    accumulate_row<2>(tables[kNextTable].get(), item, kAfterRecent, {seen.recent_weight, seen.last_weight});
    accumulate_row<2>(tables[kPreviousTable].get(), item, kBeforeRecent, {seen.recent_weight, seen.last_weight});
  }
}

void QuerySignals::apply_user_neighbors() {
  if (!index_.neighbors || query_->skips_neighbors) return;
  // A next-item query is matched on its latest items. Others use their rarest, which also have the shortest postings.
  std::vector<ScoredId> profile = profile_;
  const UserNeighborIndex& neighbors = *index_.neighbors;
  if (query_->factors == nullptr && index_.signals.counts.axis.kind != TimeKind::kNone) {
    for (ScoredId& item : profile) {
      item = {item.id(), (0.5F * item.score()) + seen_[slot_of_[item.id()]].recent_weight};
    }
  } else {
    const auto priority = [&](ScoredId item) {
      return ScoredId(item.id(), item.score() / (1 + index_.signals.counts.sums.row(item.id())[ItemCounts::kUsers]));
    };
    std::sort(profile.begin(), profile.end(),
              [&](ScoredId left, ScoredId right) { return priority(left) > priority(right); });
  }
  const std::vector<ScoredId>& nearest = search_.nearest(neighbors, profile, query_->user);
  for (const ScoredId user : nearest) __builtin_prefetch(neighbors.items_of.offsets.data() + user.id());
  for (std::size_t rank = 0; rank < nearest.size(); ++rank) {
    if (rank + 2 < nearest.size()) prefetch_row(&neighbors.items_of, nearest[rank + 2].id());
    const ScoredId user = nearest[rank];
    const float share = user.score() / nearest[0].score();
    accumulate_row<2>(&neighbors.items_of, user.id(), kUserKnn, {user.score(), share * share * share});
  }
}

// Finds each sparse score's maximum over the unseen items, and mixes the scores after dividing by those.
void QuerySignals::normalize_sparse_scores() {
  SparseScores maxima{};
  for (std::size_t at = seen_.size(); at < sparse_scores_.size(); ++at) {
    for (std::size_t kind = 0; kind < kSparseScores; ++kind) {
      maxima[kind] = std::max(maxima[kind], sparse_scores_[at][kind]);
    }
  }
  maxima_ = maxima;
  maxima[kItemKnnByValue] = maxima[kItemKnnOfHistory];
  SparseScores weights{};
  for (std::size_t kind = 0; kind < kSparseScores; ++kind) {
    scales_[kind] = maxima[kind] > 1e-20F ? 1 / maxima[kind] : 0;
    weights[kind] = scales_[kind] * kMixWeights[kind];
  }
  mix_.resize(sparse_scores_.size());
  for (std::size_t at = 0; at < sparse_scores_.size(); ++at) {
    std::array<float, 4> sums{};
    for (std::size_t kind = 0; kind < kSparseScores; ++kind) {
      sums[kind % 4] += weights[kind] * sparse_scores_[at][kind];
    }
    mix_[at] = (sums[0] + sums[2]) + (sums[1] + sums[3]);
  }
}

// The neighbours of the best unseen items, which reach further than a short history's own.
void QuerySignals::apply_second_hop() {
  const BlendTables& tables = index_.signals.tables;
  best_.reset(kSecondHopSources, TopK::kPositive);
  for (std::size_t at = seen_.size(); at < mix_.size(); ++at) best_.offer(items_[at], mix_[at]);
  const std::vector<ScoredId>& sources = best_.best_first();
  for (const ScoredId source : sources) {
    for (const auto table : {kNeighborTable, kNextTable, kPreviousTable})
      prefetch_row(tables[table].get(), source.id());
  }
  for (const ScoredId source : sources) {
    accumulate_row<1>(tables[kNeighborTable].get(), source.id(), kTwoHops, {source.score()});
    accumulate_row<1>(tables[kNextTable].get(), source.id(), kTwoHops, {2 * source.score()});
    accumulate_row<1>(tables[kPreviousTable].get(), source.id(), kTwoHops, {source.score()});
  }
  float best = 0;
  for (std::size_t at = seen_.size(); at < sparse_scores_.size(); ++at)
    best = std::max(best, sparse_scores_[at][kTwoHops]);
  scales_[kTwoHops] = best > 1e-20F ? 1 / best : 0;
  mix_.resize(sparse_scores_.size());
  for (std::size_t at = 0; at < mix_.size(); ++at) mix_[at] += 0.5F * scales_[kTwoHops] * sparse_scores_[at][kTwoHops];
}

// Computes the features that do not depend on the item, and the query's vectors.
void QuerySignals::describe_query() {
  const MatrixView<const float> factors = index_.factors;
  const auto set_vector = [&](std::int64_t column, const float* vector, float scale) {
    for (std::int64_t col = 0; col < factors.cols(); ++col) query_vectors_.row(col)[column] = scale * vector[col];
  };
  std::vector<float> all(factors.stride());
  std::vector<float> recent(factors.stride());
  float total = 1e-6F;
  float popularity = 0;
  float likes = 1e-6F;
  n_item_vectors_ = 0;
  for (const ScoredId entry : profile_) {
    const std::int32_t item = entry.id();
    const Seen& seen = seen_[slot_of_[item]];
    const float scale = index_.inverse_norms[item];
    add_scaled(all.data(), seen.history_weight * scale, factors.row(item), factors.stride());
    if (seen.recent_weight > 0)
      add_scaled(recent.data(), seen.recent_weight * scale, factors.row(item), factors.stride());
    if (kFirstItemVector + n_item_vectors_ < kQueryVectors)
      set_vector(kFirstItemVector + n_item_vectors_++, factors.row(item), scale);
    total += seen.history_weight;
    likes += seen.n_likes;
    popularity += seen.history_weight * index_.items.rows.row(item)[ItemCounts::kUsers];
  }
  default_features_.fill(0);
  default_features_[kHistoryCoherence] = normalize(all) / total;
  normalize(recent);
  set_vector(kUserVector, (*dense_)[kFactorProducts].vector, 1);
  set_vector(kHistoryVector, all.data(), 1);
  set_vector(kRecentVector, recent.data(), 1);

  for (std::size_t entry = 0; entry < kSparseScoresWithMaximum.size(); ++entry) {
    default_features_[kSparseScoreMaxima + entry] = std::log1p(100 * maxima_[kSparseScoresWithMaximum[entry]]);
  }
  default_features_[kFactorTopMargin] = (*dense_)[kFactorProducts].best - (*dense_)[kFactorProducts].reference_score;
  default_features_[kSequenceTopMargin] =
      (*dense_)[kSequenceProducts].best - (*dense_)[kSequenceProducts].reference_score;
  default_features_[kHistoryLength] =
      std::log1p(static_cast<float>(std::min(query_->history.size(), kCountedOccurrences)));
  default_features_[kHistoryRepeats] =
      std::round(64 * std::max(0.0F, 1 - (static_cast<float>(profile_.size()) / likes))) / 64;
  default_features_[kHistoryPopularity] = popularity / total;
  default_features_[kIdleTime] = n_seen() > 0 ? std::log1p(100 * seen_[1].age) : 0;
  default_features_[kIsNextItemQuery] = query_->factors == nullptr ? 1 : 0;
  default_features_[kIsKnownUser] = query_->user != kUnknown ? 1 : 0;
}

const std::vector<std::int32_t>& QuerySignals::candidates(const CandidateRules& rules) {
  const auto allows = [&](std::int32_t item) { return !rules.allows || rules.allows(item); };
  candidates_.clear();
  const auto take_best = [&](std::int64_t count, std::size_t begin, std::size_t end, const auto& priority) {
    best_.reset(std::max(count, rules.n), TopK::kAnyFinite);
    for (std::size_t at = begin; at < end; ++at) {
      if (priority(at) >= best_.threshold() && allows(items_[at])) best_.offer(items_[at], priority(at));
    }
    for (const ScoredId entry : best_.unordered()) candidates_.push_back(entry.id());
  };
  take_best(kMixedCandidates, seen_.size(), mix_.size(), [&](std::size_t at) { return mix_[at]; });
  if (rules.includes_seen_items) {
    take_best(kSeenCandidates, 1, seen_.size(), [&](std::size_t at) {
      return seen_[at].decayed_count + (0.1F * seen_[at].n_likes) + (0.01F * mix_[at]);
    });
  }
  for (const DenseResult& dense : *dense_) {
    candidates_.insert(candidates_.end(), dense.candidates.begin(), dense.candidates.end());
  }
  for (const std::vector<std::int32_t>* order : {&index_.items.popular, &index_.items.trending}) {
    std::int64_t wanted = order == &index_.items.popular ? kPopularCandidates : 2 * kPopularCandidates;
    const auto end = order->begin() + std::min(kMaxPopularScan, static_cast<std::int64_t>(order->size()));
    for (auto item = order->begin(); item != end && wanted > 0; ++item) {
      if (is_seen(*item) || !allows(*item)) continue;
      candidates_.push_back(*item);
      --wanted;
    }
  }
  sort_distinct(candidates_);
  return candidates_;
}

std::vector<std::int32_t> QuerySignals::top_unseen() {
  std::vector<std::int32_t> top_unseen;
  best_.reset(kTopMixedItems, TopK::kAnyFinite);
  for (std::size_t at = seen_.size(); at < mix_.size(); ++at) best_.offer(items_[at], mix_[at]);
  for (const ScoredId entry : best_.unordered()) top_unseen.push_back(entry.id());
  for (const DenseResult& dense : *dense_)
    top_unseen.insert(top_unseen.end(), dense.top_unseen.begin(), dense.top_unseen.end());
  for (const std::vector<std::int32_t>* order : {&index_.items.popular, &index_.items.trending}) {
    for (std::size_t rank = 0; rank < std::min<std::size_t>(kPopularCandidates, order->size()); ++rank) {
      const std::int32_t item = (*order)[rank];
      if (!is_seen(item) && !contains(index_.left_out, item)) top_unseen.push_back(item);
    }
  }
  sort_distinct(top_unseen);
  return top_unseen;
}

void QuerySignals::describe_seen(const Seen& seen, float* row) const {
  row[kIsSeen] = 1;
  row[kSeenCount] = fast_log(1 + seen.n_likes);
  row[kIsLast] = seen.last_weight;
  row[kTimeSinceSeen] = fast_log(1 + (100 * seen.age));
  row[kDecayedCount] = std::sqrt(std::min(seen.decayed_count, 100.0F));
  row[kSeenLogValue] = std::clamp(seen.centered_value, -4.0F, 4.0F);
  if (index_.signals.counts.axis.kind != TimeKind::kNone) row[kStepsSinceSeen] = fast_log(1 + seen.steps);
}

MatrixView<const float> QuerySignals::features(Span<const std::int32_t> items) {
  const MatrixView<const float> factors = index_.factors;
  const SequenceModel& sequence = index_.signals.sequence;
  gathered_.resize(items.size() * factors.stride());
  products_.resize(items.size() * kQueryVectors);
  features_.resize(items.size() * kFeatures);
  for (std::int64_t at = 0; at < items.size(); ++at) {
    std::copy_n(factors.row(items[at]), factors.stride(), gathered_.data() + (at * factors.stride()));
  }
  multiply_into({gathered_.data(), items.size(), factors.cols(), factors.stride()}, query_vectors_.view(),
                products_.data());
  const bool is_ordered = index_.signals.counts.axis.kind != TimeKind::kNone;
  for (std::int64_t at = 0; at < items.size(); ++at) {
    const std::int32_t item = items[at];
    const std::int32_t place = slot_of_[item];
    float* row = features_.data() + (at * kFeatures);
    std::copy(default_features_.begin(), default_features_.end(), row);
    SparseScores shares{};
    for (std::size_t kind = 0; kind < kSparseScores; ++kind) {
      shares[kind] = std::min(std::max(sparse_scores_[place][kind] * scales_[kind], -8.0F), 8.0F);
      row[kLogScores + kind] = std::copysign(fast_log(1 + (100 * std::abs(shares[kind]))), shares[kind]);
    }
    for (std::size_t kind = 0; kind < kSparseScores; ++kind) {
      row[kSqrtScores + kind] = std::copysign(std::sqrt(std::abs(shares[kind])), shares[kind]);
    }

    const float* products = products_.data() + (at * kQueryVectors);
    const float scale = index_.inverse_norms[item];
    row[kFactorMargin] = products[kUserVector] - (*dense_)[kFactorProducts].reference_score;
    row[kFactorNorm] = scale > 0 ? 1 / scale : 0;
    row[kCosineToHistory] = scale * products[kHistoryVector];
    row[kCosineToRecent] = scale * products[kRecentVector];
    row[kCosineToLast] = is_ordered && n_item_vectors_ > 0 ? scale * products[kFirstItemVector] : 0;
    float largest = 0;
    float close = 0;
#pragma omp simd reduction(max : largest) reduction(+ : close)
    for (std::int64_t column = 0; column < n_item_vectors_; ++column) {
      const float cosine = std::max(scale * products[kFirstItemVector + column], 0.0F);
      largest = std::max(largest, cosine);
      close += (cosine * cosine) * (cosine * cosine);
    }
    row[kLargestCosine] = largest;
    row[kSoftNeighborCount] = fast_log(1 + (10 * close));
    if (!sequence.empty()) {
      const DenseResult& dense = (*dense_)[kSequenceProducts];
      row[kSequenceMargin] = padded_dot(dense.vector, sequence.outputs.row(item), sequence.outputs.stride()) +
                             sequence.biases[item] - dense.reference_score;
    }
    std::copy_n(index_.items.rows.row(item), ItemCounts::kColumns, row + kItemColumns);
    row[kPopularityGap] = std::abs(row[kItemColumns + ItemCounts::kUsers] - row[kHistoryPopularity]);
    if (is_seen(item)) describe_seen(seen_[place], row);
  }
  return {features_.data(), items.size(), kFeatures};
}

}  // namespace parlearn::detail
