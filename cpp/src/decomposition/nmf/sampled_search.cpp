// A row that is drawn with probability p is divided by sqrt(p), as is its row of W. The sample's objective is then an
// unbiased estimate of the whole one. Half of p follows the row's squares, so that no heavy row is missed.
#include "decomposition/nmf/sampled_search.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/feature_rows.hpp"
#include "decomposition/nmf/half_step.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail::nmf {
namespace {

// With these, fits of Fashion-MNIST and of generated data ended as low as after a search on all rows.
constexpr double kLeastRows = 1000;
constexpr double kRowsPerComponent = 100;
constexpr int kUpdatesOfW = 4;

struct DrawnRow {
  std::int64_t row;
  double scale;
};

std::vector<DrawnRow> draw_rows(const Entries& entries, double draws, Random& random, Run& run) {
  const FeatureMatrix& matrix = entries.matrix().features();
  std::vector<double> squares(matrix.rows());
  run.for_ranges(matrix.rows(), feature_grain(matrix), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(matrix);
    for (std::int64_t row = begin; row < end; ++row) {
      double square = 0;
      reader.for_each(row, [&](std::int64_t /*col*/, double value) { square += value * value; });
      squares[row] = square;
    }
  });
  std::vector<DrawnRow> drawn;
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    const double share = (1 / static_cast<double>(matrix.rows())) + (squares[row] / entries.totals().squares);
    const double chance = std::min(1.0, draws * share / 2);
    if (random.uniform() < chance) drawn.push_back({row, 1 / std::sqrt(chance)});
  }
  return drawn;
}

template <class Real>
void fit_w(const Problem& problem, Factors<Real>& factors, Run& run) {
  const MatrixView<Real> w = factors[kW];
  const DenseMatrix<Real> right_sides(w.rows(), w.cols());
  problem.entries.matrix().multiply<Real>(as_input(factors[kH]), right_sides, run);
  const DenseMatrix<double> gram = gram_of(factors[kH], run);
  // W's own Gram matrix would serve only for the objective.
  for (int done = 0; done < kUpdatesOfW; ++done)
    hals_update<Real>(problem, kW, {right_sides, w, w, w, w}, gram, gram, run);
}

}  // namespace

template <class Real>
bool refine_on_sample(const Problem& problem, Factors<Real>& factors, Random& random,
                      const std::function<void(double, int)>& on_round, Run& run) {
  const Entries& entries = problem.entries;
  const std::int64_t size = factors[kW].cols();
  const double draws = std::max(kLeastRows, kRowsPerComponent * static_cast<double>(size));
  const bool is_penalized = problem.penalties[kW].is_active() || problem.penalties[kH].is_active();
  const bool can_scale = entries.totals().squares > 0 && entries.totals().largest < kMaxValue / 1e6;
  if (entries.matrix().is_sparse() || entries.totals().has_missing || is_penalized || !can_scale ||
      static_cast<double>(entries.lines(kW)) < 2 * draws) {
    return refine(problem, factors, random, on_round, run);
  }
  const std::vector<DrawnRow> drawn = draw_rows(entries, draws, random, run);
  const auto count = static_cast<std::int64_t>(drawn.size());
  require_memory(static_cast<double>(count * entries.lines(kH)) * sizeof(Real), "a sample of the rows");
  const DenseMatrix<Real> rows(count, entries.lines(kH));
  Factors<Real> own{DenseMatrix<Real>(count, size), copy_as<Real>(factors[kH], run)};
  run.for_ranges(count, grain_for(rows.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(entries.matrix().features());
    for (std::int64_t at = begin; at < end; ++at) {
      const DrawnRow each = drawn[at];
      reader.for_each(each.row, [&](std::int64_t col, double value) { rows(at, col) = Real(each.scale * value); });
      for (std::int64_t col = 0; col < size; ++col) own[kW](at, col) = Real(each.scale * factors[kW](each.row, col));
    }
  });
  const FeatureMatrix sample(as_input(rows));
  Entries sampled(sample, check_entries(sample, run), run);
  sampled.index_columns(run);
  if (!refine({sampled, problem.penalties}, own, random, on_round, run)) return false;
  factors = {DenseMatrix<Real>(entries.lines(kW), size), std::move(own[kH])};
  fit_w(problem, factors, run);
  return true;
}

template bool refine_on_sample(const Problem&, Factors<float>&, Random&, const std::function<void(double, int)>&, Run&);
template bool refine_on_sample(const Problem&, Factors<double>&, Random&, const std::function<void(double, int)>&,
                               Run&);

}  // namespace parlearn::detail::nmf
