#pragma once
// Sparse products that keep the largest entries of each row. Their bits do not depend on the threads.
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/views.hpp"
#include "recommenders/item_tables/top_k.hpp"

namespace parlearn::detail {

/// diag(rows) left diag(middle) right diag(cols). An empty span stands for ones.
struct ProductScales {
  Span<const float> rows;
  Span<const float> middle;
  Span<const float> cols;
};

/// The `keep` largest entries above 0 of each row of the scaled product, without its diagonal; ties go to the lower
/// column. It is Gustavson's row-by-row product: the time is the sum over left's entries (i, m) of the size of right's
/// row m, and the whole product is never stored.
Csr pruned_product(const Csr& left, const Csr& right, const ProductScales& scales, std::int64_t keep, Run& run);

/// The `limit` largest entries of each row. Among equal ones it samples, with a stream keyed by the row.
Csr cap_rows(const Csr& matrix, std::int64_t limit, Run& run);

/// (The sum of each row)^-exponent, or 0 where the sum is not above 0.
std::vector<float> inverse_row_sums(const Csr& matrix, double exponent, Run& run);

/// Tasks for collect_rows, where rows cost about the same.
std::vector<std::int32_t> even_item_cuts(std::int32_t n_items);

/// A matrix whose row r is row_of(r, thread), which lists its entries by id. A task is rows cuts[t] to cuts[t + 1].
Csr collect_rows(std::int32_t cols, const std::vector<std::int32_t>& cuts, Run& run,
                 const std::function<const std::vector<ScoredId>&(std::int32_t, int)>& row_of);

/// A sparse vector. Its indices are called rows because it usually selects and weights the rows of a table.
struct WeightedRows {
  const std::int32_t* rows = nullptr;
  const float* weights = nullptr;
  std::int64_t count = 0;
};

inline WeightedRows entries_of(const Csr& matrix, std::int64_t row) {
  return {matrix.indices.data() + matrix.offsets[row], matrix.values.data() + matrix.offsets[row],
          matrix.row_size(row)};
}

/// Adds the weighted rows of `table` to the dense `sums`, and returns the number of terms. If given, `values` are used
/// in place of table.values.
std::int64_t add_sparse_rows(const Csr& table, const WeightedRows& rows, float* sums, const float* values = nullptr);

/// Calls take(column, sum) for each term of those rows, and clears the sum, so a column's later terms give 0.
template <class Take>
void gather_and_clear(const Csr& table, const WeightedRows& rows, float* sums, const Take& take) {
  for (std::int64_t at = 0; at < rows.count; ++at) {
    const std::int32_t* end = table.indices.data() + table.offsets[rows.rows[at] + 1];
    for (const std::int32_t* col = table.indices.data() + table.offsets[rows.rows[at]]; col < end; ++col) {
      take(*col, std::exchange(sums[*col], 0.0F));
    }
  }
}

/// Whether a scan of all `cols` sums is faster than gather_and_clear on this many terms. The factor is a rough cost
/// ratio of the two.
inline bool dense_scan_is_faster(std::int64_t terms, std::int64_t cols) { return terms * 8 > cols; }

}  // namespace parlearn::detail
