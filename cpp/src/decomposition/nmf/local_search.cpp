#include "decomposition/nmf/local_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "core/feature_rows.hpp"
#include "decomposition/nmf/descent.hpp"
#include "decomposition/nmf/row_nnls.hpp"

namespace parlearn::detail::nmf {
namespace {

// Fills `to` with the components that are `kept`, and then zeros.
template <class Real>
void select_components(const Factors<Real>& from, const std::vector<std::int64_t>& kept, Factors<Real>& to, Run& run) {
  for (const Side side : {kW, kH}) {
    const std::int64_t size = to[side].cols();
    run.for_ranges(to[side].rows(), grain_for(size), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        Real* next = to[side].row(row);
        for (const std::int64_t col : kept) *next++ = from[side](row, col);
        std::fill(next, to[side].row(row) + size, 0);
      }
    });
  }
}

// A column for each of `count` random rows: the positive part of its residual.
template <class Real>
DenseMatrix<Real> positive_residuals(const Entries& entries, const Factors<Real>& factors, std::int64_t count,
                                     Random& random, Run& run) {
  const std::int64_t size = factors[kW].cols();
  DenseMatrix<Real> residuals(entries.lines(kH), count);
  const DenseMatrix<Real> weights(size, count);
  RowReader reader(entries.matrix().features());
  for (std::int64_t at = 0; at < count; ++at) {
    const std::int64_t row = random.below(entries.lines(kW));
    reader.for_each(row, [&](std::int64_t col, double value) { residuals(col, at) = static_cast<Real>(value); });
    for (std::int64_t component = 0; component < size; ++component) {
      weights(component, at) = -factors[kW](row, component);
    }
  }
  add_product<Real>(factors[kH], weights, residuals, run);
  run.for_ranges(residuals.rows(), grain_for(count), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::for_each(residuals.row(begin), residuals.row(end), [](Real& value) { value = std::max<Real>(value, 0); });
  });
  return residuals;
}

// Chooses components to drop, from the Gram matrices alone. If component t goes, and its row of H is about
// sum c_s h_s with c >= 0, then w_s += c_s w_t takes its place, at a cost of |w_t|^2 |h_t - sum c_s h_s|^2.
// The same holds with the sides exchanged.
class Pruning {
 public:
  explicit Pruning(std::array<DenseMatrix<double>, 2> grams)
      : grams_(std::move(grams)), is_removed_(grams_[kW].rows()) {}

  std::vector<std::int64_t> keep(std::int64_t count, Run& run) {
    const std::int64_t size = grams_[kW].rows();
    std::vector<double> costs(size);
    run.for_ranges(size, grain_for(size * size * kSweeps), [&](std::int64_t begin, std::int64_t end, int thread) {
      for (std::int64_t at = begin; at < end; ++at) costs[at] = best_removal(at, run, thread).cost;
    });
    // Costs mostly rise as others go, so only the least is brought up to date.
    for (std::int64_t left = size; left > count;) {
      const std::int64_t least = std::min_element(costs.begin(), costs.end()) - costs.begin();
      Removal removal;
      run.team(1, [&](int thread, int /*team_size*/) { removal = best_removal(least, run, thread); });
      if (removal.cost > costs[least]) {
        costs[least] = removal.cost;
        continue;
      }
      remove(least, removal);
      costs[least] = std::numeric_limits<double>::infinity();
      --left;
    }
    std::vector<std::int64_t> kept;
    for (std::int64_t at = 0; at < size; ++at) {
      if (!is_removed_[at]) kept.push_back(at);
    }
    return kept;
  }

 private:
  static constexpr int kSweeps = 10;

  struct Removal {
    double cost = std::numeric_limits<double>::max();
    Side grown = kW;
    std::vector<double> shares;
  };

  Removal best_removal(std::int64_t component, Run& run, int thread) const {
    std::vector<bool> fixed = is_removed_;
    fixed[component] = true;
    Removal best;
    for (const Side grown : {kW, kH}) {
      const DenseMatrix<double>& gram = grams_[grown == kW ? kH : kW];
      std::vector<double> shares(gram.rows());
      RowNnls nnls(gram, {}, run, thread);
      nnls.start(gram.row(component), shares.data());
      nnls.descend_without(fixed, kSweeps);
      const double cost = grams_[grown](component, component) * (gram(component, component) + (2 * nnls.fit()));
      if (cost < best.cost) best = {cost, grown, shares};
    }
    return best;
  }

  void remove(std::int64_t component, const Removal& removal) {
    is_removed_[component] = true;
    const DenseMatrix<double>& gram = grams_[removal.grown];
    const std::vector<double>& shares = removal.shares;
    const double* gone = gram.row(component);
    for (std::size_t row = 0; row < shares.size(); ++row) {
      for (std::size_t col = 0; !is_removed_[row] && col < shares.size(); ++col) {
        gram(row, col) += (shares[row] * (gone[col] + (shares[col] * gone[component]))) + (shares[col] * gone[row]);
      }
    }
  }

  std::array<DenseMatrix<double>, 2> grams_;
  std::vector<bool> is_removed_;
};

}  // namespace

template <class Real>
void reseed_dead_components(const Problem& problem, Factors<Real>& factors, double objective, Random& random,
                            Run& run) {
  const DenseMatrix<double> gram_h = gram_of(factors[kH], run);
  const std::vector<std::int64_t> dead = dead_components(gram_of(factors[kW], run), gram_h, objective);
  const auto count = static_cast<std::int64_t>(dead.size());
  if (count == 0) return;
  const DenseMatrix<Real> seeds = positive_residuals(problem.entries, factors, count, random, run);
  const std::vector<double> sums = column_sums<Real>(seeds, run);
  const double* squares = sums.data() + seeds.cols();
  // A seed is as long as the average row of H, so that the penalty on W treats it alike.
  double typical = 0;
  for (std::int64_t at = 0; at < gram_h.rows(); ++at) typical += gram_h(at, at) / static_cast<double>(gram_h.rows());
  if (count == gram_h.rows()) typical = std::sqrt(problem.entries.totals().squares);
  std::vector<double> scales(count);
  for (std::int64_t at = 0; at < count; ++at) {
    scales[at] = squares[at] > 0 ? std::sqrt(typical) / std::sqrt(squares[at]) : 0;
  }
  for (const Side side : {kW, kH}) {
    run.for_ranges(factors[side].rows(), grain_for(count), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        for (std::int64_t at = 0; at < count; ++at) {
          factors[side](row, dead[at]) = side == kW ? 0 : static_cast<Real>(scales[at] * seeds(row, at));
        }
      }
    });
  }
}

template <class Real>
bool refine(const Problem& problem, Factors<Real>& factors, Random& random,
            const std::function<void(double, int)>& on_round, Run& run) {
  const StopCriteria short_descent{8, 0};
  const Totals& totals = problem.entries.totals();
  const std::int64_t size = factors[kW].cols();
  const double min_objective = 1e4 * std::numeric_limits<Real>::epsilon() * totals.squares;  // that can be compared
  Workspace<Real> workspace;
  double objective = descend(problem, factors, {6, 0}, workspace, run).objective;
  if (objective <= min_objective) return std::is_same_v<Real, double>;

  // A few components have few minima. With many, a round tries many exchanges at once, and is costly.
  const int max_rounds = size <= 32 ? std::min(6, static_cast<int>(size + 1) / 2) : 3;
  Workspace<Real> wide_workspace;
  Factors<Real> wide = zero_factors<Real>(problem.entries, size + 4 + (size / 2));
  Factors<Real> trial = zero_factors<Real>(problem.entries, size);
  std::vector<std::int64_t> all(size);
  std::iota(all.begin(), all.end(), 0);
  for (int round = 0, failures = 0; round < max_rounds && failures < 3 && objective > min_objective; ++round) {
    select_components(factors, all, wide, run);
    reseed_dead_components(problem, wide, objective, random, run);
    descend(problem, wide, short_descent, wide_workspace, run);
    select_components(wide, Pruning({gram_of(wide[kW], run), gram_of(wide[kH], run)}).keep(size, run), trial, run);
    const double reached = descend(problem, trial, short_descent, workspace, run).objective;
    failures = reached < (1 - 1e-5) * objective ? 0 : failures + 1;
    if (reached < objective) {
      objective = reached;
      std::swap(factors, trial);
    }
    on_round(objective, max_rounds);
  }
  return true;
}

template void reseed_dead_components(const Problem&, Factors<float>&, double, Random&, Run&);
template void reseed_dead_components(const Problem&, Factors<double>&, double, Random&, Run&);
template bool refine(const Problem&, Factors<float>&, Random&, const std::function<void(double, int)>&, Run&);
template bool refine(const Problem&, Factors<double>&, Random&, const std::function<void(double, int)>&, Run&);

}  // namespace parlearn::detail::nmf
