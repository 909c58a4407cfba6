#include "recommenders/feature_rankers/row_groups.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "core/distinct_rows.hpp"
#include "core/memory.hpp"

namespace parlearn::detail {

RowGroups group_by_query(Span<const std::int64_t> queries, const std::function<bool(Span<const std::int32_t>)>& keeps,
                         Run& run) {
  if (queries.size() > std::numeric_limits<std::int32_t>::max()) throw std::invalid_argument("there are too many rows");
  require_memory(16 * static_cast<double>(queries.size()), "grouping the rows by query");
  const DistinctRows distinct =
      distinct_rows({reinterpret_cast<const std::uint64_t*>(queries.data()), queries.size(), 1});
  run.check_interrupt();

  RowGroups all{std::vector<std::int32_t>(queries.size()), std::vector<std::int64_t>(distinct.firsts.size() + 1)};
  for (const std::int32_t code : distinct.codes) ++all.offsets[code + 1];
  std::partial_sum(all.offsets.begin(), all.offsets.end(), all.offsets.begin());
  std::vector<std::int64_t> next = all.offsets;
  for (std::int32_t row = 0; row < queries.size(); ++row) all.rows[next[distinct.codes[row]]++] = row;
  run.check_interrupt();

  std::vector<std::pair<std::int64_t, std::int64_t>> order;
  for (std::int64_t code = 0; code < all.size(); ++code) {
    if (keeps(all[code])) order.emplace_back(queries[distinct.firsts[code]], code);
  }
  std::sort(order.begin(), order.end());
  RowGroups kept;
  for (const auto& [query, code] : order) {
    kept.rows.insert(kept.rows.end(), all[code].begin(), all[code].end());
    kept.offsets.push_back(static_cast<std::int64_t>(kept.rows.size()));
  }
  return kept;
}

void check_finite(RealSpan values, const std::string& name) {
  for (std::int64_t row = 0; row < values.size(); ++row) {
    if (std::isfinite(values[row])) continue;
    throw std::invalid_argument(name + " of row " + std::to_string(row) + " (counting from 0) is " +
                                (std::isnan(values[row]) ? "NaN" : "infinite") + "; it must be finite");
  }
}

}  // namespace parlearn::detail
