#pragma once
// Computes one query's candidates, and the ranker's features for any item. A feature depends only on the query and the
// item: it is normalised over all unseen items, whatever the filter.
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "recommenders/blend/features.hpp"
#include "recommenders/blend/signal_index.hpp"

namespace parlearn::detail {

/// What select_best found for one query and one dense signal.
struct DenseResult {
  const float* vector = nullptr;
  float reference_score = 0;             ///< The score of the 20th best unseen item.
  float best = 0;                        ///< That of the best.
  std::vector<std::int32_t> candidates;  ///< Unseen and allowed.
  std::vector<std::int32_t> top_unseen;  ///< The 20 best unseen items, allowed or not.
};

using DenseResults = std::array<DenseResult, kDenseSignals>;

/// Which items a list may hold.
struct CandidateRules {
  std::int64_t n = 0;  ///< There are at least so many candidates, if so many items are allowed.
  bool includes_seen_items = true;
  std::function<bool(std::int32_t)> allows;  ///< Empty for all.
};

/// The signals' values for one query at a time. Each thread has one, and reuses its memory.
class QuerySignals {
 public:
  explicit QuerySignals(const SignalIndex& index);

  /// Both arguments must last until the next call.
  void load(const BlendQuery& query, const DenseResults& dense);

  [[nodiscard]] bool is_seen(std::int32_t item) const { return slot_of_[item] > 0 && slot_of_[item] <= n_seen(); }
  /// Distinct items: the best of a fixed mix of the sparse scores, of each dense signal, of the trends, and of those
  /// seen.
  const std::vector<std::int32_t>& candidates(const CandidateRules& rules);
  /// The top unseen items of each candidate source, regardless of filters.
  std::vector<std::int32_t> top_unseen();
  /// The history's liked items, with their weights.
  [[nodiscard]] Span<const ScoredId> profile() const { return profile_; }
  /// A row for each item, which lasts until the next call.
  MatrixView<const float> features(Span<const std::int32_t> items);

 private:
  using SparseScores = std::array<float, kSparseScores>;

  /// What the history says of one of its items.
  struct Seen {
    float n_likes = 0;         ///< How often it was liked.
    float decayed_count = 0;   ///< The count of likes, decayed by age.
    float steps = 0;           ///< The number of occurrences since its latest.
    float age = 0;             ///< Of the latest, as a share of the log's span.
    float centered_value = 0;  ///< log_value less its mean over all likes, or -1 for a dislike.
    float history_weight = 0;  ///< Its weights in the profiles.
    float recent_weight = 0;
    float last_weight = 0;
  };

  [[nodiscard]] std::int32_t n_seen() const { return static_cast<std::int32_t>(seen_.size()) - 1; }
  std::int32_t slot(std::int32_t item);
  template <std::size_t Size>
  void accumulate_row(const Csr* rows, std::int32_t row, SparseScore first, const std::array<float, Size>& weights);
  void read_history();
  void apply_tables();
  void apply_user_neighbors();
  void normalize_sparse_scores();
  void apply_second_hop();
  void describe_query();
  void describe_seen(const Seen& seen, float* row) const;

  const SignalIndex& index_;
  const BlendQuery* query_ = nullptr;
  const DenseResults* dense_ = nullptr;
  // An item gets a slot when a signal first reaches it, and seen items come first, the latest leading.
  // Slot 0 stands for all the others.
  Buffer<std::int32_t> slot_of_;
  std::vector<std::int32_t> items_;
  std::vector<SparseScores> sparse_scores_;
  std::vector<Seen> seen_;
  std::vector<ScoredId> profile_;  // the liked items of the profile of the whole history
  SparseScores maxima_{};          ///< each sparse score's maximum over the unseen items
  SparseScores scales_{};          ///< the reciprocals that normalise them
  std::vector<float> mix_;  ///< by slot: a fixed weighted sum of the normalised sparse scores, which selects candidates
  std::array<float, kFeatures> default_features_{};  // the features of an unseen item that no signal reaches
  /// Its columns are the query's vectors that an item's factors are multiplied by; see QueryVector.
  Matrix query_vectors_;
  std::int64_t n_item_vectors_ = 0;
  UserNeighborSearch search_;
  TopK best_;
  std::vector<std::int32_t> candidates_;
  std::vector<float> gathered_;
  std::vector<float> products_;
  std::vector<float> features_;
};

/// A batch of queries, and where to look for their dense candidates.
struct BlendBatch {
  std::int64_t size = 0;
  std::function<BlendQuery(std::int64_t)> query;
  std::int64_t n = 0;
  // The request's filters. With any of them, the candidates need a second search, since features ignore filters.
  std::array<const PackedCandidates*, kDenseSignals> among{};
  Span<const std::int32_t> excluded{};
  std::function<Span<const std::int32_t>(std::int64_t)> masked{};  ///< Besides the history.
};

/// Calls visit(index, the query's loaded signals, thread) for each query, from any thread.
void for_each_query(const SignalIndex& index, const BlendBatch& batch, Run& run,
                    const std::function<void(std::int64_t, QuerySignals&, int)>& visit);

}  // namespace parlearn::detail
