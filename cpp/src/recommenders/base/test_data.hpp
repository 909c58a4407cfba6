#pragma once
// Held-out events, in the terms of the training data.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/evaluate.hpp"
#include "recommenders/base/ranking_metrics.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// A user with a relevant item.
struct EvaluationUser {
  std::int32_t row = 0;          ///< The test data's index.
  std::int32_t user = kUnknown;  ///< The model's.
  bool is_cold = false;
  Span<const std::int32_t> masked;  ///< What no list may hold, in ascending order.
  RelevantItems relevant;
};

struct TestData {
  /// Collective. Throws std::invalid_argument on bad events or options, and on a model without its own events.
  TestData(const RecommenderState& model, const Interactions& test, const EvaluateOptions& options, Run& run);

  Buffer<std::int32_t> users;  ///< The model's index for each of the test data's, or kUnknown.
  Buffer<std::int32_t> items;
  std::vector<EvaluationUser> ranked;
  // Over all ranks.
  std::int64_t n_events = 0;
  std::int64_t unknown_users = 0;
  std::int64_t unknown_items = 0;
  std::int64_t seen_pairs = 0;

 private:
  void find_ranked_users(const RecommenderState& model, const Csr& relevance, bool exclude_seen, Run& run);
  void count_unknown_ids(const RecommenderState& model, const Csr& relevance, Run& run);

  Buffer<std::int32_t> relevant_items_;  // a place for each test event
};

/// The user's training items, in ascending order; none for kUnknown.
Span<const std::int32_t> seen_items(const RecommenderState& model, std::int32_t user);

/// The index in RelevantItems of the test data's item `col`, if the model lacks it.
inline std::int32_t new_item_index(const RecommenderState& model, std::int32_t col) {
  return static_cast<std::int32_t>(model.items.counts.size() + col);
}

}  // namespace parlearn::detail
