#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "recommenders/base/item_filter.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// What a PreparedFilter holds.
struct FilterState {
  Recommender model;  ///< Keeps alive the model that the caches in `scored` point into.
  ItemFilter scored;
  std::vector<std::int32_t> unscored;  ///< Ascending. See model_catalog.hpp.
};

/// The items that a request's among, exclude, where and filter let through.
class ListFilter {
 public:
  /// Throws std::invalid_argument on an index out of range, a bad condition, or another model's filter.
  ListFilter(const Recommender& model, const RecommendOptions& options, Run& run);

  /// For the scorer.
  [[nodiscard]] Candidates candidates() const;
  /// An upper bound on the number of scored items that pass.
  [[nodiscard]] std::int64_t n_scored() const { return among_ ? among_->scored.items().size() : n_scored_; }
  [[nodiscard]] std::int64_t n_unscored() const {
    return among_ ? static_cast<std::int64_t>(among_->unscored.size()) : n_items_ - n_scored_;
  }
  /// The unscored item at a place below n_unscored(), or kUnknown if it is excluded.
  [[nodiscard]] std::int32_t unscored(std::int64_t place) const;

 private:
  std::int32_t n_scored_;
  std::int32_t n_items_;
  std::shared_ptr<const FilterState> among_;
  std::vector<std::int32_t> excluded_;  // ascending
};

}  // namespace parlearn::detail
