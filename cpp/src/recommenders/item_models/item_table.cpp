#include "recommenders/item_models/item_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {

float ItemTable::at(std::int32_t row, std::int32_t col) const {
  if (is_dense()) return dense.row(row)[col];
  const WeightedRows entries = entries_of(sparse, row);
  const std::int64_t place = std::lower_bound(entries.rows, entries.rows + entries.count, col) - entries.rows;
  return place < entries.count && entries.rows[place] == col ? entries.weights[place] : 0;
}

std::vector<float> ItemTable::largest_entries(Run& run) const {
  std::vector<float> largest(n_items());
  run.for_ranges(n_items(), 256, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const float* values = is_dense() ? dense.row(row) : entries_of(sparse, row).weights;
      const std::int64_t count = is_dense() ? dense.cols() : sparse.row_size(row);
      float most = 0;
#pragma omp simd reduction(max : most)
      for (std::int64_t at = 0; at < count; ++at) most = most > std::abs(values[at]) ? most : std::abs(values[at]);
      largest[row] = most;
    }
  });
  return largest;
}

PopularityTerm::PopularityTerm(const ItemTable& table, Span<const double> shares, double weight, Run& run)
    : values(padded(shares.size())), order(shares.size()) {
  constexpr double kMinGain = 1e-20;
  double gain = 0;
  if (weight > 0) {
    const std::vector<float> largest = table.largest_entries(run);
    gain = weight * std::inner_product(shares.begin(), shares.end(), largest.begin(), 0.0);
  }
  const double most = *std::max_element(shares.begin(), shares.end());
  const double scale = most > 0 ? std::max(gain, kMinGain) / most : 0;
  for (std::int64_t item = 0; item < shares.size(); ++item) {
    const auto value = static_cast<float>(scale * shares[item]);
    values[item] = std::isnormal(value) ? value : 0;
  }
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::int32_t one, std::int32_t other) { return values[one] > values[other]; });
}

}  // namespace parlearn::detail
