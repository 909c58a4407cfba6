// Chooses a PCA projection for the block search. A projection never lengthens a distance, so it gives cheap lower
// bounds. The constants here affect only speed, and no fit of them is recorded.
#include "neighbors/basis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/dispatch.hpp"
#include "kernels/neighbors_api.hpp"
#include "linalg/orthonormalize.hpp"
#include "neighbors/sketcher.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kSampleRows = 2048;
constexpr std::int64_t kTrialQueries = 48;
constexpr std::int64_t kMaxDirections = 192;
constexpr int kPowerIterations = 2;
// Checking a pair in float64 takes about as long as this many pairs do in the tile.
constexpr double kCheckCost = 32;

// Shifted rows, drawn one from each of `count` equal ranges.
Sketcher::Sketches sample_of(const StoredPoints& points, std::int64_t count, std::uint64_t key, Run& run) {
  Random random(0, Stream::kHoldOut, key);
  std::vector<std::int32_t> ids(count);
  for (std::int64_t at = 0; at < count; ++at) {
    ids[at] = static_cast<std::int32_t>((at * points.rows / count) + random.below(points.rows / count));
  }
  return Sketcher(points, {}).sketch(points.view(), ids, run);
}

// left * right, or with `transposes`, left' * right.
Matrix product(const Matrix& left, bool transposes, const Matrix& right, Run& run) {
  Matrix out(transposes ? left.cols() : left.rows(), right.cols());
  const std::int64_t down = transposes ? 1 : left.stride();
  const std::int64_t along = transposes ? left.stride() : 1;
  run.for_ranges(out.rows(), 48, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    constexpr std::int64_t kDepth = 128;
    for (std::int64_t first = 0; first < right.rows(); first += kDepth) {
      kernels::active().multiply({left.row(0) + (begin * down) + (first * along), down, along, right.row(first),
                                  right.stride(), out.row(begin), out.stride(), end - begin, out.stride(),
                                  std::min(kDepth, right.rows() - first), true});
    }
  });
  return out;
}

// Makes the columns orthonormal, in float64. One that depends on the earlier ones is replaced by a random direction.
void orthonormalize_columns(Matrix& basis, Run& run) {
  const MatrixView<float> floats(basis.row(0), basis.rows(), basis.cols(), basis.stride());
  const DenseMatrix<double> doubles = copy_as<double>(floats, run);
  orthonormalize_from(doubles, 0, 0, run);
  parallel_copy<float, double>(doubles, floats, run);
}

// About how many directions share the variance: trace(C)^2 / trace(C^2), which is 1 / the mean squared cosine
// between the differences of rows.
double effective_dimension(const Matrix& rows) {
  double squared_cosines = 0;
  double count = 0;
  const std::int64_t quarter = rows.rows() / 4;
  for (std::int64_t row = 0; row < quarter; ++row) {
    double dot = 0;
    double left = 0;
    double right = 0;
    for (std::int64_t col = 0; col < rows.cols(); ++col) {
      const double a = rows.row(row)[col] - rows.row(row + (2 * quarter))[col];
      const double b = rows.row(row + quarter)[col] - rows.row(row + (3 * quarter))[col];
      dot += a * b;
      left += a * a;
      right += b * b;
    }
    if (left == 0 || right == 0) continue;
    squared_cosines += dot * dot / (left * right);
    ++count;
  }
  return squared_cosines > 0 ? count / squared_cosines : HUGE_VAL;
}

// For each multiple of 16 directions, the share of the rows that they leave as near a query as its nearest is.
std::vector<double> unpruned_fractions(const Matrix& rows, const Matrix& projected, Run& run) {
  const std::int64_t n_widths = projected.cols() / kRowPadding;
  Matrix queries(rows.cols(), kTrialQueries);
  const auto row_of = [&](std::int64_t query) { return query * rows.rows() / kTrialQueries; };
  for (std::int64_t query = 0; query < kTrialQueries; ++query) {
    for (std::int64_t col = 0; col < rows.cols(); ++col) queries.row(col)[query] = rows.row(row_of(query))[col];
  }
  const Matrix dots = product(rows, false, queries, run);
  std::vector<float> norms(rows.rows());
  run.for_ranges(rows.rows(), 64, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      norms[row] = std::transform_reduce(rows.row(row), rows.row(row) + rows.cols(), rows.row(row), 0.0F);
    }
  });
  std::vector<std::int32_t> counts(kTrialQueries * n_widths);
  run.for_each(kTrialQueries, [&](std::int64_t query, int /*thread*/) {
    const std::int64_t own = row_of(query);
    float nearest = std::numeric_limits<float>::max();
    for (std::int64_t row = 0; row < rows.rows(); ++row) {
      const float key = norms[own] + norms[row] - (2 * dots.row(row)[query]);
      // Copies of the query would make any projection look good.
      if (row != own && key > 1e-4F * norms[own]) nearest = std::min(nearest, key);
    }
    for (std::int64_t row = 0; row < rows.rows(); ++row) {
      float key = 0;
      for (std::int64_t width = 0; width < n_widths && row != own; ++width) {
        const float* part = projected.row(own) + (width * kRowPadding);
        key = std::transform_reduce(part, part + kRowPadding, projected.row(row) + (width * kRowPadding), key,
                                    std::plus<>(), [](float a, float b) { return (a - b) * (a - b); });
        if (key > nearest) break;
        ++counts[(query * n_widths) + width];
      }
    }
  });
  std::vector<double> shares(n_widths);
  for (std::int64_t at = 0; at < kTrialQueries * n_widths; ++at) {
    shares[at % n_widths] += counts[at] / static_cast<double>(kTrialQueries * rows.rows());
  }
  return shares;
}

}  // namespace

// Subspace iteration, whose columns come out roughly in order of variance.
Matrix principal_directions(const StoredPoints& points, std::int64_t count, Run& run) {
  Sketcher::Sketches drawn = sample_of(points, std::min(kSampleRows, points.rows), 0, run);
  Matrix& sample = drawn.rows;
  Matrix basis(points.cols, count);
  Matrix mixes(sample.rows(), count);
  run.for_ranges(sample.rows(), 64, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(0, Stream::kStart, begin);
    for (std::int64_t row = begin; row < end; ++row) {
      // At length 1, an outlier counts no more than any other row.
      const float scale = drawn.norms[row] > 0 ? 1 / std::sqrt(drawn.norms[row]) : 0;
      float* values = sample.row(row);
      for (std::int64_t col = 0; col < points.cols; ++col) values[col] *= scale;
      std::generate_n(mixes.row(row), count, [&] { return static_cast<float>(random.uniform() - 0.5); });
    }
  });
  for (int round = 1;; ++round) {
    basis = product(sample, true, mixes, run);
    orthonormalize_columns(basis, run);
    if (round > kPowerIterations) return basis;
    mixes = product(sample, false, basis, run);
  }
}

Matrix choose_projection(const StoredPoints& points, Run& run) {
  // Small data is searched in less time than a basis takes to find, and very wide data rounds too much when projected.
  if (uses_differences(points.metric) || points.rows < 2 * kSampleRows || points.cols < 48 || points.cols > 16384) {
    return {};
  }
  const std::int64_t most = std::min(kMaxDirections, points.cols / 2 / kRowPadding * kRowPadding);
  const Matrix trial = sample_of(points, kSampleRows, 1, run).rows;
  if (effective_dimension(trial) > static_cast<double>(most)) return {};
  const Matrix basis = principal_directions(points, most, run);
  const std::vector<double> shares = unpruned_fractions(trial, product(trial, false, basis, run), run);
  // Costs are relative to a scan of all features. A projection is used only if it saves at least 30%.
  double least_cost = 0.7;
  std::int64_t best = 0;
  for (std::int64_t width = kRowPadding; width <= most; width += kRowPadding) {
    const double cost = (static_cast<double>(width) / static_cast<double>(points.cols)) +
                        (kCheckCost * shares[(width / kRowPadding) - 1]);
    if (cost < least_cost) {
      least_cost = cost;
      best = width;
    }
  }
  Matrix useful(points.cols, best);
  for (std::int64_t row = 0; row < points.cols; ++row) std::copy_n(basis.row(row), best, useful.row(row));
  return useful;
}

}  // namespace parlearn::detail
