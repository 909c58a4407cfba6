#include "recommenders/item_tables/sparse_product.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <tuple>

#include "core/dense.hpp"
#include "core/memory.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

float scale_at(Span<const float> scales, std::int64_t index) { return scales.empty() ? 1 : scales[index]; }

Buffer<float> scaled_values(const Csr& matrix, Span<const float> rows, Span<const float> cols, Run& run) {
  if (rows.empty() && cols.empty()) return {};
  Buffer<float> values(matrix.size());
  for_each_row(matrix, run, [&](std::int32_t row) {
    for (std::int64_t place = matrix.offsets[row]; place < matrix.offsets[row + 1]; ++place) {
      values[place] = matrix.values[place] * scale_at(rows, row) * scale_at(cols, matrix.indices[place]);
    }
  });
  return values;
}

std::vector<std::int64_t> terms_by_row(const Csr& left, const Csr& right, Run& run) {
  std::vector<std::int64_t> terms(left.rows);
  for_each_row(left, run, [&](std::int32_t row) {
    for (std::int64_t place = left.offsets[row]; place < left.offsets[row + 1]; ++place) {
      terms[row] += right.row_size(left.indices[place]);
    }
  });
  return terms;
}

std::vector<std::int32_t> cuts_by_terms(const std::vector<std::int64_t>& terms) {
  constexpr std::int64_t kTaskTerms = 1 << 20;
  constexpr std::int64_t kRowTerms = 1 << 11;  // what selecting and sorting a row is worth
  std::vector<std::int32_t> cuts{0};
  std::int64_t taken = 0;
  for (std::size_t row = 0; row < terms.size(); ++row) {
    taken += terms[row] + kRowTerms;
    if (taken < kTaskTerms && row + 1 < terms.size()) continue;
    cuts.push_back(static_cast<std::int32_t>(row + 1));
    taken = 0;
  }
  return cuts;
}

}  // namespace

std::int64_t add_sparse_rows(const Csr& table, const WeightedRows& rows, float* sums, const float* values) {
  constexpr std::int64_t kPrefetchDistance = 4;
  if (values == nullptr) values = table.values.data();
  const std::int32_t* cols = table.indices.data();
  std::int64_t terms = 0;
  for (std::int64_t at = 0; at < rows.count; ++at) {
    if (at + (2 * kPrefetchDistance) < rows.count)
      __builtin_prefetch(&table.offsets[rows.rows[at + (2 * kPrefetchDistance)]]);
    if (at + kPrefetchDistance < rows.count) {
      __builtin_prefetch(cols + table.offsets[rows.rows[at + kPrefetchDistance]]);
      __builtin_prefetch(values + table.offsets[rows.rows[at + kPrefetchDistance]]);
    }
    const float weight = rows.weights[at];
    const std::int64_t begin = table.offsets[rows.rows[at]];
    const std::int64_t end = table.offsets[rows.rows[at] + 1];
#pragma GCC unroll 4
    for (std::int64_t place = begin; place < end; ++place) sums[cols[place]] += weight * values[place];
    terms += end - begin;
  }
  return terms;
}

std::vector<std::int32_t> even_item_cuts(std::int32_t n_items) {
  std::vector<std::int32_t> cuts;
  for (std::int64_t item = 0; item < n_items; item += 256) cuts.push_back(static_cast<std::int32_t>(item));
  cuts.push_back(n_items);
  return cuts;
}

Csr collect_rows(std::int32_t cols, const std::vector<std::int32_t>& cuts, Run& run,
                 const std::function<const std::vector<ScoredId>&(std::int32_t, int)>& row_of) {
  const auto n_tasks = static_cast<std::int64_t>(cuts.size()) - 1;
  std::vector<std::vector<ScoredId>> parts(n_tasks);
  std::vector<std::int64_t> offsets(std::int64_t{cuts.back()} + 1);
  run.for_each(n_tasks, [&](std::int64_t task, int thread) {
    for (std::int32_t row = cuts[task]; row < cuts[task + 1]; ++row) {
      const std::vector<ScoredId>& entries = row_of(row, thread);
      parts[task].insert(parts[task].end(), entries.begin(), entries.end());
      offsets[row + 1] = static_cast<std::int64_t>(entries.size());
    }
    parts[task].shrink_to_fit();
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Csr result(cuts.back(), cols, offsets.back());
  std::copy(offsets.begin(), offsets.end(), result.offsets.begin());
  run.for_each(n_tasks, [&](std::int64_t task, int /*thread*/) {
    std::int64_t place = offsets[cuts[task]];
    for (const ScoredId entry : std::exchange(parts[task], {})) {
      result.indices[place] = entry.id();
      result.values[place++] = entry.score();
    }
  });
  return result;
}

Csr pruned_product(const Csr& left, const Csr& right, const ProductScales& scales, std::int64_t keep, Run& run) {
  if (left.cols != right.rows || keep < 1) throw std::logic_error("a pruned product of the wrong shape");
  const std::vector<std::int64_t> terms = terms_by_row(left, right, run);
  double most_entries = 0;
  for (const std::int64_t count : terms) {
    most_entries += static_cast<double>(std::min({count, keep, std::int64_t{right.cols}}));
  }
  require_memory((16 * most_entries) + (4 * static_cast<double>(right.size())) + (4.0 * right.cols * run.threads()),
                 "a table of neighbours");
  const Buffer<float> values = scaled_values(right, scales.middle, scales.cols, run);

  struct alignas(64) Scratch {
    Buffer<float> sums;
    TopK best;
    std::vector<ScoredId> row;
  };
  std::vector<Scratch> scratches(run.threads());
  const auto row_of = [&](std::int32_t row, int thread) -> const std::vector<ScoredId>& {
    Scratch& scratch = scratches[thread];
    if (scratch.sums.empty()) scratch.sums = Buffer<float>(padded(right.cols));
    float* sums = scratch.sums.data();
    add_sparse_rows(right, entries_of(left, row), sums, values.empty() ? nullptr : values.data());
    if (row < right.cols) sums[row] = 0;
    scratch.best.reset(keep, TopK::kPositive);
    if (dense_scan_is_faster(terms[row], right.cols)) {
      scratch.best.offer_all(sums, right.cols);
      std::fill_n(sums, right.cols, 0);
    } else {
      gather_and_clear(right, entries_of(left, row), sums,
                       [&](std::int32_t col, float sum) { scratch.best.offer(col, sum); });
    }
    scratch.row.clear();
    for (const ScoredId entry : scratch.best.by_id()) {
      const float value = entry.score() * scale_at(scales.rows, row);
      if (value > 0) scratch.row.emplace_back(entry.id(), value);
    }
    return scratch.row;
  };
  return collect_rows(right.cols, cuts_by_terms(terms), run, row_of);
}

Csr cap_rows(const Csr& matrix, std::int64_t limit, Run& run) {
  std::int64_t size = 0;
  for (std::int32_t row = 0; row < matrix.rows; ++row) size += std::min(limit, matrix.row_size(row));
  require_memory(8.0 * static_cast<double>(size + matrix.rows), "a copy of the events");
  Csr result(matrix.rows, matrix.cols, size);
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    result.offsets[row + 1] = result.offsets[row] + std::min(limit, matrix.row_size(row));
  }
  for_each_row(matrix, run, [&](std::int32_t row) {
    const WeightedRows entries = entries_of(matrix, row);
    std::int32_t* cols = result.indices.data() + result.offsets[row];
    float* values = result.values.data() + result.offsets[row];
    if (entries.count <= limit) {
      std::copy_n(entries.rows, entries.count, cols);
      std::copy_n(entries.weights, entries.count, values);
      return;
    }
    Random random(0, Stream::kPruning, row);
    using Key = std::tuple<float, std::uint64_t, std::int64_t>;
    std::vector<Key> keys(entries.count);
    for (std::int64_t at = 0; at < entries.count; ++at) keys[at] = {entries.weights[at], random.next(), at};
    std::nth_element(keys.begin(), keys.begin() + limit, keys.end(), std::greater<>());
    std::sort(keys.begin(), keys.begin() + limit,
              [](const Key& one, const Key& other) { return std::get<2>(one) < std::get<2>(other); });
    for (std::int64_t at = 0; at < limit; ++at) {
      cols[at] = entries.rows[std::get<2>(keys[at])];
      values[at] = std::get<0>(keys[at]);
    }
  });
  return result;
}

std::vector<float> inverse_row_sums(const Csr& matrix, double exponent, Run& run) {
  std::vector<float> scales(matrix.rows);
  for_each_row(matrix, run, [&](std::int32_t row) {
    const WeightedRows entries = entries_of(matrix, row);
    const double sum = std::accumulate(entries.weights, entries.weights + entries.count, 0.0);
    scales[row] = sum > 0 ? static_cast<float>(std::pow(sum, -exponent)) : 0;
  });
  return scales;
}

}  // namespace parlearn::detail
