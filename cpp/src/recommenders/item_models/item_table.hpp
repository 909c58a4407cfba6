#pragma once
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Row i holds what a like of item i adds to each item's score. One of the two is empty.
struct ItemTable {
  [[nodiscard]] bool is_dense() const { return dense.rows() > 0; }
  [[nodiscard]] std::int64_t n_items() const { return is_dense() ? dense.rows() : sparse.rows; }
  [[nodiscard]] float at(std::int32_t row, std::int32_t col) const;
  /// The largest absolute value in each row.
  [[nodiscard]] std::vector<float> largest_entries(Run& run) const;

  Matrix dense{};
  Csr sparse{};
};

/// What each item adds to its own score for being popular.
struct PopularityTerm {
  /// The most popular item gains `weight` times the mean of the rows' largest entries, by popularity, so the weight
  /// means the same for any table. At 0 the term is still large enough to order the items that the table leaves at 0.
  PopularityTerm(const ItemTable& table, Span<const double> shares, double weight, Run& run);

  Buffer<float> values;             ///< Padded to whole cache lines.
  std::vector<std::int32_t> order;  ///< By falling value, and then by index.
};

}  // namespace parlearn::detail
