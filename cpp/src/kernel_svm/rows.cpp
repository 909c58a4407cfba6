#include "kernel_svm/rows.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "core/feature_rows.hpp"
#include "core/sparse_rows.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

constexpr std::int64_t kSampledRows = 31;
// A sparse product loads a vector for each multiplication, and a dense one for every six.
constexpr double kMaxSparseDensity = 0.25;

// Lists the nonzero entries of the row less the centre.
template <class Emit>
void list_centered(RowReader& reader, std::int64_t row, const RowLayout& layout, const Emit& emit) {
  const std::vector<std::int32_t>& columns = layout.center_columns;
  std::size_t next = 0;
  reader.for_each(row, [&](std::int64_t col, double value) {
    for (; next < columns.size() && columns[next] < col; ++next) emit(columns[next], -layout.center_values[next]);
    if (next < columns.size() && columns[next] == col) value -= layout.center_values[next++];
    if (value != 0) emit(col, value);
  });
  for (; next < columns.size(); ++next) emit(columns[next], -layout.center_values[next]);
}

template <class Real>
double squared_norm(const Real* values, std::int64_t count) {
  std::array<double, 8> sums{};
  std::int64_t at = 0;
  for (; at + 8 <= count; at += 8) {
    for (int lane = 0; lane < 8; ++lane) sums[lane] += double{values[at + lane]} * values[at + lane];
  }
  for (; at < count; ++at) sums[0] += double{values[at]} * values[at];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace

std::vector<std::int32_t> first_ids(std::int64_t count) {
  std::vector<std::int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

RowLayout choose_layout(const FeatureMatrix& features, kernels::KernelKind kind) {
  const std::int64_t n_sampled = std::min(features.rows(), kSampledRows);
  std::vector<std::pair<std::int32_t, double>> entries;
  RowReader reader(features);
  for (std::int64_t at = 0; at < n_sampled; ++at) {
    const auto before = static_cast<std::ptrdiff_t>(entries.size());
    reader.for_each(((2 * at) + 1) * features.rows() / (2 * n_sampled), [&](std::int64_t col, double value) {
      if (value != 0) entries.emplace_back(col, value);
    });
    std::inplace_merge(entries.begin(), entries.begin() + before, entries.end());
  }
  RowLayout layout;
  auto n_stored = static_cast<std::int64_t>(entries.size());
  const bool is_centered = kind == kernels::KernelKind::kRbf || kind == kernels::KernelKind::kLinear;
  std::vector<double> column;
  for (auto entry = entries.begin(); is_centered && entry != entries.end();) {
    const std::int32_t col = entry->first;
    for (column.clear(); entry != entries.end() && entry->first == col; ++entry) column.push_back(entry->second);
    const auto n_nonzero = static_cast<std::int64_t>(column.size());
    if (2 * n_nonzero <= n_sampled) continue;
    column.insert(std::lower_bound(column.begin(), column.end(), 0.0), n_sampled - n_nonzero, 0.0);
    const double median = column[n_sampled / 2];
    if (median == 0) continue;
    layout.center_columns.push_back(col);
    layout.center_values.push_back(median);
    n_stored += n_sampled - n_nonzero - std::count(column.begin(), column.end(), median);
  }
  layout.is_sparse = n_stored <= kMaxSparseDensity * static_cast<double>(n_sampled * features.cols());
  return layout;
}

double entry_variance(const FeatureMatrix& features, Run& run) {
  constexpr std::int64_t kRowsInTask = 256;
  const double n_entries = static_cast<double>(features.rows()) * static_cast<double>(features.cols());
  // The mean of term(entry). Zeros are counted apart, so that the bits do not depend on the storage.
  const auto mean_of = [&](const auto& term) {
    const auto add_task = [&](std::int64_t task, int /*thread*/) {
      RowReader reader(features);
      double total = 0;
      for (std::int64_t row = task * kRowsInTask; row < std::min(features.rows(), (task + 1) * kRowsInTask); ++row) {
        std::int64_t n_zeros = features.cols();
        reader.for_each(row, [&](std::int64_t /*col*/, double value) {
          const std::int64_t is_nonzero = value != 0 ? 1 : 0;
          total += static_cast<double>(is_nonzero) * term(value);
          n_zeros -= is_nonzero;
        });
        total += static_cast<double>(n_zeros) * term(0.0);
      }
      return total;
    };
    return run.sum((features.rows() + kRowsInTask - 1) / kRowsInTask, add_task) / n_entries;
  };
  // The first entry stands in for the mean's leading digits, so that equal entries have a variance of exactly 0.
  double first = 0;
  RowReader(features).for_each(0, [&](std::int64_t col, double value) { first = col == 0 ? value : first; });
  const double mean = first + mean_of([=](double value) { return value - first; });
  return mean_of([=](double value) { return (value - mean) * (value - mean); });
}

template <class Real>
WorkingRows<Real>::WorkingRows(const FeatureMatrix& features, Ids ids, const RowLayout& layout, Run& run)
    : n_features(features.cols()), norms(ids.size()) {
  if (ids.empty()) return;
  const std::int64_t grain = feature_grain(features, 4);
  constexpr const char* kWhat = "a working copy of the features";
  if (layout.is_sparse) {
    const auto list = [&, reader = RowReader(features)](std::int64_t row, const auto& emit) mutable {
      list_centered(reader, ids[row], layout, emit);
    };
    SparseRows<Real> rows = collect_rows<Real>(ids.size(), grain, kWhat, list, run);
    offsets = std::move(rows.offsets);
    columns = std::move(rows.indices);
    values = std::move(rows.values);
  } else {
    require_memory(static_cast<double>(ids.size()) * static_cast<double>(n_features) * sizeof(Real), kWhat);
    values = Buffer<Real>(ids.size() * n_features);
  }
  std::vector<double> center(is_sparse() ? 0 : n_features);
  for (std::size_t at = 0; !is_sparse() && at < layout.center_columns.size(); ++at) {
    center[layout.center_columns[at]] = layout.center_values[at];
  }
  run.for_ranges(ids.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(features);
    for (std::int64_t row = begin; row < end; ++row) {
      Real* own = values.data() + (is_sparse() ? offsets[row] : row * n_features);
      if (!is_sparse()) {
        if (std::holds_alternative<SparseView>(features.view())) {
          std::transform(center.begin(), center.end(), own, [](double value) { return static_cast<Real>(0 - value); });
        }
        reader.for_each(ids[row],
                        [&](std::int64_t col, double value) { own[col] = static_cast<Real>(value - center[col]); });
      }
      const double norm = squared_norm(own, is_sparse() ? offsets[row + 1] - offsets[row] : n_features);
      norms[row] = static_cast<Real>(std::min<double>(norm, std::numeric_limits<Real>::max()));
    }
  });
  largest_norm = *std::max_element(norms.begin(), norms.end());
}

template <class Real>
double WorkingRows<Real>::squared_distance(std::int64_t row, const WorkingRows& others, std::int64_t other) const {
  double total = 0;
  const auto add = [&](double difference) { total += difference * difference; };
  if (!is_sparse()) {
    for_each(row, [&](std::int64_t col, double value) { add(value - others.values[(other * n_features) + col]); });
    return total;
  }
  std::int64_t next = others.offsets[other];
  const std::int64_t end = others.offsets[other + 1];
  for_each(row, [&](std::int64_t col, double value) {
    for (; next < end && others.columns[next] < col; ++next) add(others.values[next]);
    add(next < end && others.columns[next] == col ? value - others.values[next++] : value);
  });
  for (; next < end; ++next) add(others.values[next]);
  return total;
}

template struct WorkingRows<float>;
template struct WorkingRows<double>;

}  // namespace parlearn::detail::kernel_svm
