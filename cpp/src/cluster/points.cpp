#include "cluster/points.hpp"

#include <sstream>
#include <stdexcept>
#include <string>

#include "cluster/centers.hpp"
#include "core/feature_rows.hpp"
#include "distance/frame.hpp"
#include "kernels/dispatch.hpp"
#include "ranks/ranks.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMaxColsForTile = 1 << 14;  // beyond it a block outgrows the cache, and the error bounds widen
constexpr double kMinSquare = 1e-300;

// The first row for which is_bad(row, thread) holds, or the number of rows.
template <class IsBad>
std::int64_t first_bad_row(std::int64_t n_rows, std::int64_t grain, Run& run, const IsBad& is_bad) {
  std::vector<std::int64_t> firsts((n_rows / grain) + 1, n_rows);
  run.for_ranges(n_rows, grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    std::int64_t row = begin;
    while (row < end && !is_bad(row, thread)) ++row;
    if (row < end) firsts[begin / grain] = row;
  });
  return *std::min_element(firsts.begin(), firsts.end());
}

bool in_domain(CenterMetric metric, double value) {
  return metric == CenterMetric::kKl ? value >= 0
                                     : metric != CenterMetric::kItakuraSaito || value >= kItakuraSaitoFloor;
}

double constant_term(CenterMetric metric, double value) {
  if (metric == CenterMetric::kKl) return value > 0 ? value * (std::log(value) - 1) : 0;
  return metric == CenterMetric::kItakuraSaito ? -std::log(value) : value * value;
}

}  // namespace

Points::Points(const FeatureMatrix& matrix, CenterMetric metric, RealSpan weights, Run& run)
    : matrix_(matrix), metric_(metric), weights_(weights) {
  if (sparse() == nullptr) dense_ = dense_rows(matrix, metric == CenterMetric::kCosine);
  if (!weights.empty()) check_weights(run);
  if (is_squared_distance(metric) ? sparse() != nullptr : metric != CenterMetric::kManhattan) find_constants(run);
  if (metric == CenterMetric::kCosine) find_zero_rows(run);
}

std::int64_t Points::row_size() const {
  return rows() == 0 ? 1 : std::max<std::int64_t>(1, stored_before(matrix_, rows()) / rows());
}

bool Points::suits_tile_kernel() const {
  return sparse() == nullptr && is_squared_distance(metric_) && cols() <= kMaxColsForTile;
}

void Points::check_weights(Run& run) const {
  if (weights_.size() != rows()) {
    throw std::invalid_argument("sample_weight has " + std::to_string(weights_.size()) + " values, but X has " +
                                std::to_string(rows()) + " rows");
  }
  const std::int64_t bad = first_bad_row(rows(), grain_for(1), run, [&](std::int64_t row, int /*thread*/) {
    return std::isnan(weights_[row]) || weights_[row] < 0 || weights_[row] > kMaxValue;
  });
  if (bad == rows()) return;
  std::ostringstream message;
  message << "sample_weight has " << weights_[bad] << " in row " << bad
          << " (counting from 0); weights must be from 0 to " << kMaxValue;
  throw std::invalid_argument(message.str());
}

std::int64_t Points::first_with_weight() const {
  std::int64_t row = 0;
  while (row < rows() && weight(row) == 0) ++row;
  return row;
}

void Points::require_weight(Run& run) const {
  if (run.ranks().any(first_with_weight() < rows())) return;
  bool any_given = false;
  for (std::int64_t row = 0; row < rows(); ++row) any_given = any_given || given_weight(row) > 0;
  any_given = run.ranks().any(any_given);
  throw std::invalid_argument(any_given ? "the data has only rows of zeros, which give metric 'cosine' no direction"
                                        : "sample_weight is zero for every row; at least one must be above zero");
}

void Points::find_constants(Run& run) {
  constants_ = Buffer<double>(rows());
  struct alignas(64) Reader : RowReader {
    using RowReader::RowReader;
  };
  std::vector<Reader> readers(run.threads(), Reader(matrix_));
  const bool needs_every_column = metric_ == CenterMetric::kItakuraSaito;
  const std::int64_t bad = first_bad_row(rows(), feature_grain(matrix_, 16), run, [&](std::int64_t row, int thread) {
    std::int64_t n_stored = 0;
    bool fits = true;
    double total = 0;
    readers[thread].for_each(row, [&](std::int64_t /*col*/, double value) {
      ++n_stored;
      fits = fits && in_domain(metric_, value);
      total += constant_term(metric_, value);
    });
    constants_[row] = total;
    return !fits || (needs_every_column && n_stored < cols());
  });
  if (bad == rows()) return;
  std::vector<double> values(cols());
  readers[0].for_each(bad, [&](std::int64_t col, double value) { values[col] = value; });
  const auto found =
      std::find_if(values.begin(), values.end(), [&](double value) { return !in_domain(metric_, value); });
  std::ostringstream message;
  message << (*found < 0 ? "Negative values in data: " : "") << "X has " << *found << " in row " << bad << ", column "
          << found - values.begin() << " (counting from 0); metric '" << name_in(kCenterMetrics, metric_)
          << "' needs values of at least " << (needs_every_column ? kItakuraSaitoFloor : 0);
  throw std::invalid_argument(message.str());
}

void Points::find_zero_rows(Run& run) {
  const auto is_zero = [&](const auto* values) {
    return std::all_of(values, values + cols(), [](double value) { return value * value < kMinSquare; });
  };
  Buffer<std::uint8_t> flags(rows());
  run.for_ranges(rows(), feature_grain(matrix_), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      if (sparse() != nullptr) {
        flags[row] = constants_[row] < kMinSquare ? 1 : 0;
      } else {
        const std::int64_t at = row * dense_.stride;
        flags[row] = (dense_.floats != nullptr ? is_zero(dense_.floats + at) : is_zero(dense_.doubles + at)) ? 1 : 0;
      }
    }
  });
  if (std::find(flags.begin(), flags.end(), 1) != flags.end()) zero_rows_ = std::move(flags);
}

void Points::read(std::int64_t row, double* values) const {
  if (sparse() == nullptr) return kernels::active().distance->widen_rows(dense_, {nullptr, row, 1}, values);
  std::fill_n(values, cols(), 0.0);
  std::vector<double> unused;
  add(row, 1, values, unused);
}

void Points::read_as_center(std::int64_t row, double* center) const {
  read(row, center);
  project_center(metric_, center, cols());
}

void Points::add(std::int64_t row, double weight, double* sums, std::vector<double>& scratch) const {
  if (const SparseView* view = sparse()) {
    const SparseView rows = *view;  // a copy, which the stores cannot alias
    const double factor = weight * sparse_factor(row);
    const std::int64_t end = rows.offsets[row + 1];
    for (std::int64_t at = rows.offsets[row]; at < end; ++at) sums[rows.indices[at]] += factor * rows.values[at];
    return;
  }
  scratch.resize(cols());
  read(row, scratch.data());
  for (std::int64_t col = 0; col < cols(); ++col) sums[col] += weight * scratch[col];
}

}  // namespace parlearn::detail
