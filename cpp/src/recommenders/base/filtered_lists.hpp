#pragma once
#include <cstdint>
#include <functional>
#include <optional>

#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Asks for the best n candidates of the `size` lists from `first`. They are delivered under numbers from 0.
struct ListRange {
  std::int64_t first = 0;
  std::int64_t size = 0;
  std::int64_t n = 0;
  Candidates candidates;
  DeliverList deliver;
};

/// Where some lists come from. Any thread may call the functions.
struct ListSource {
  std::int64_t count = 0;
  std::function<void(const ListRange& range, Run& run)> select;
  /// The score that a list gives to an unscored item (see model_catalog.hpp), or nothing to leave it out. If the
  /// function is empty, no such item is listed.
  std::function<std::optional<double>(std::int64_t list, std::int32_t item, Run& run)> unscored{};
};

/// The lists under the options' n, filters and max_per. One is short only if no further item could join it.
/// Throws std::invalid_argument on bad options.
Recommendations filtered_lists(const Recommender& model, const ListSource& source, const RecommendOptions& options,
                               Run& run);

}  // namespace parlearn::detail
