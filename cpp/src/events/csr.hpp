#pragma once
#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/interactions.hpp"

namespace parlearn::detail {

/// Compressed sparse rows, with each row's columns in ascending order.
struct Csr {
  Csr() = default;
  Csr(std::int32_t n_rows, std::int32_t n_cols, std::int64_t size)
      : rows(n_rows), cols(n_cols), offsets(std::int64_t{n_rows} + 1), indices(size), values(size) {}

  [[nodiscard]] std::int64_t size() const { return indices.size(); }
  [[nodiscard]] std::int64_t row_size(std::int64_t row) const { return offsets[row + 1] - offsets[row]; }

  std::int32_t rows = 0;
  std::int32_t cols = 0;
  Buffer<std::int64_t> offsets;
  Buffer<std::int32_t> indices;
  Buffer<float> values;
};

/// The columns of one row, in ascending order.
inline Span<const std::int32_t> row_indices(const Csr& matrix, std::int32_t row) {
  return {matrix.indices.data() + matrix.offsets[row], matrix.row_size(row)};
}

inline bool contains(Span<const std::int32_t> ascending, std::int32_t index) {
  return std::binary_search(ascending.begin(), ascending.end(), index);
}

/// Sorts checked events into rows by user, storing value - offset. A repeated pair throws std::invalid_argument.
Csr sort_into_rows(const Events& events, std::int32_t n_users, std::int32_t n_items, double offset, Run& run);

/// Does any pair occur twice?
bool has_repeats(const Events& events, Run& run);

Csr transpose(const Csr& matrix, Run& run);

/// The number of entries in each row, and in each column.
Buffer<std::int32_t> row_sizes(const Csr& matrix);
Buffer<std::int32_t> column_sizes(const Csr& matrix, Run& run);
/// Collective: the same over the rows of all ranks.
Buffer<std::int32_t> total_column_sizes(const Csr& matrix, Run& run);

/// Cuts the rows into ranges of about `grain` entries, a row counting as `row_cost` more.
/// Range r is rows cuts[r] to cuts[r + 1].
std::vector<std::int32_t> balanced_row_cuts(const Csr& matrix, std::int64_t grain, std::int64_t row_cost = 1);

/// Runs visit(row) for each row, in parallel tasks of similar numbers of entries.
template <class Visit>
void for_each_row(const Csr& matrix, Run& run, const Visit& visit) {
  const std::vector<std::int32_t> cuts = balanced_row_cuts(matrix, 1 << 16);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
    for (std::int32_t row = cuts[part]; row < cuts[part + 1]; ++row) visit(row);
  });
}

/// How often each index from 0 up to `bound` occurs. There may be no other.
Buffer<std::int32_t> count_indices(Span<const std::int32_t> indices, std::int64_t bound, Run& run);

/// What sort_into_rows throws.
class RepeatedPair : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace parlearn::detail
