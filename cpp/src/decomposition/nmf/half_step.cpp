#include "decomposition/nmf/half_step.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>

#include "decomposition/nmf/row_nnls.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/hals_api.hpp"

namespace parlearn::detail::nmf {
namespace {

// Inner sweeps end once one gains this share of what the first did, since a new product then pays more. Not tuned.
constexpr int kMaxSweeps = 10;
constexpr double kInnerTolerance = 0.02;

// Runs the kernel on every row.
template <class Real>
kernels::HalsSums sweep_rows(const FactorUpdate<Real>& move, const DenseMatrix<double>& gram, Penalty penalty,
                             int max_sweeps, double enough, Run& run) {
  const std::int64_t size = gram.rows();
  std::vector<Real> couplings(size * size);
  std::vector<Real> diagonal(size);
  std::vector<Real> inverses(size);
  constexpr double kMinCurvature = std::is_same_v<Real, float> ? 1e-25 : 1e-250;  // whose inverse is safe to use
  for (std::int64_t at = 0; at < size; ++at) {
    const double curvature = gram(at, at) + penalty.l2;
    const double inverse = curvature > kMinCurvature ? 1 / curvature : 0;
    for (std::int64_t other = 0; other < size; ++other) {
      couplings[(at * size) + other] = static_cast<Real>(other == at ? 0 : gram(at, other) * inverse);
    }
    diagonal[at] = static_cast<Real>(curvature);
    inverses[at] = static_cast<Real>(inverse);
  }
  const kernels::HalsRows<Real> rows{couplings.data(),
                                     diagonal.data(),
                                     inverses.data(),
                                     static_cast<Real>(penalty.l1),
                                     size,
                                     move.right_sides.stride(),
                                     max_sweeps,
                                     static_cast<Real>(enough),
                                     static_cast<Real>(move.momentum),
                                     move.right_sides.data(),
                                     move.starts.data(),
                                     move.previous.data(),
                                     move.results.data(),
                                     move.extrapolated.data()};
  kernels::HalsSweeps<Real> sweeps = nullptr;
  if constexpr (std::is_same_v<Real, float>) {
    sweeps = kernels::active().hals->floats;
  } else {
    sweeps = kernels::active().hals->doubles;
  }

  constexpr std::int64_t kTileRows = kernels::kHalsTileBytes / sizeof(Real);
  const std::int64_t grain = kTileRows * grain_for(kTileRows * size * (size + 16) / 4);
  std::vector<kernels::HalsSums> parts((move.right_sides.rows() + grain - 1) / grain);
  std::vector<Buffer<Real>> scratch(run.threads());
  run.for_ranges(move.right_sides.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    if (scratch[thread].empty()) scratch[thread] = Buffer<Real>(2 * size * kTileRows);
    parts[begin / grain] = sweeps(rows, begin, end, scratch[thread].data());
  });
  kernels::HalsSums total{0, 0, 0};
  for (const kernels::HalsSums& part : parts) {
    total = {total.linear + part.linear, total.gain + part.gain, total.ahead + part.ahead};
  }
  return total;
}

// Calls visit(line, its program) on each line, and returns the sum of what that does.
template <class Visit>
double sum_over_lines(const Entries& entries, Side side, MatrixView<double> fixed_rows, const DenseMatrix<double>& gram,
                      Penalty penalty, Run& run, const Visit& visit) {
  const std::int64_t lines = entries.lines(side);
  const std::vector<MissingIndices>& missing_indices = entries.missing_indices(side);
  const double observed = entries.totals().observed / static_cast<double>(lines);
  const auto summed = static_cast<std::int64_t>(std::min(observed, static_cast<double>(fixed_rows.rows()) - observed));
  const std::int64_t grain = 4 * grain_for(gram.rows() * (gram.rows() + 8) * (4 + (summed / 8)));
  return run.sum((lines + grain - 1) / grain, [&](std::int64_t range, int thread) {
    RowNnls nnls(gram, penalty, run, thread);
    double total = 0;
    for (std::int64_t line = range * grain; line < std::min(lines, (range + 1) * grain) && !nnls.stopped(); ++line) {
      if (!missing_indices.empty()) nnls.exclude_missing(missing_indices[line], fixed_rows);
      total += visit(line, nnls);
    }
    return total;
  });
}

}  // namespace

template <class Real>
UpdateSums hals_update(const Problem& problem, Side side, const FactorUpdate<Real>& move,
                       const DenseMatrix<double>& own_gram, const DenseMatrix<double>& fixed_gram, Run& run) {
  const Penalty penalty = problem.penalties[side];
  const std::int64_t size = own_gram.rows();
  // The product costs as much as this many sweeps.
  const double product = problem.entries.totals().nonzeros / static_cast<double>(move.right_sides.rows() * size);
  const auto max_sweeps = static_cast<int>(std::min<double>(kMaxSweeps, 2 + product));
  const kernels::HalsSums sums = sweep_rows(move, fixed_gram, penalty, max_sweeps, kInnerTolerance, run);
  double quadratic = 0;
  for (std::int64_t at = 0; at < size; ++at) {
    quadratic += std::inner_product(own_gram.row(at), own_gram.row(at) + size, fixed_gram.row(at), 0.0) +
                 (penalty.l2 * own_gram(at, at));
  }
  return {(quadratic / 2) - sums.linear - sums.gain, sums.ahead};
}

template UpdateSums hals_update(const Problem&, Side, const FactorUpdate<float>&, const DenseMatrix<double>&,
                                const DenseMatrix<double>&, Run&);
template UpdateSums hals_update(const Problem&, Side, const FactorUpdate<double>&, const DenseMatrix<double>&,
                                const DenseMatrix<double>&, Run&);

UpdateSums masked_hals_update(const Problem& problem, Side side, const FactorUpdate<double>& move,
                              MatrixView<double> fixed_rows, const DenseMatrix<double>& fixed_gram, Run& run) {
  std::vector<double> ahead_sums(move.right_sides.rows());
  const auto move_line = [&](std::int64_t line, RowNnls& nnls) {
    std::vector<double> row(move.starts.row(line), move.starts.row(line) + move.starts.cols());
    nnls.start(move.right_sides.row(line), row.data());
    nnls.descend(kMaxSweeps, kInnerTolerance);
    const double objective = nnls.fit() + nnls.penalty();
    for (std::int64_t at = 0; at < move.starts.cols(); ++at) {
      const double extrapolated = std::max(0.0, row[at] + (move.momentum * (row[at] - move.previous(line, at))));
      move.results(line, at) = row[at];
      move.extrapolated(line, at) = extrapolated;
      ahead_sums[line] += extrapolated;
    }
    return objective;
  };
  const double objective =
      sum_over_lines(problem.entries, side, fixed_rows, fixed_gram, problem.penalties[side], run, move_line);
  return {objective, std::accumulate(ahead_sums.begin(), ahead_sums.end(), 0.0)};
}

Projection project(const Entries& entries, const DenseMatrix<double>& components, const DenseMatrix<double>& gram,
                   Penalty penalty, const Prior* prior, Run& run) {
  const std::int64_t size = gram.rows();
  require_memory(2.0 * static_cast<double>(entries.lines(kW) * components.stride()) * sizeof(double), "W");
  const DenseMatrix<double> right_sides(entries.lines(kW), size);
  DenseMatrix<double> w(entries.lines(kW), size);
  entries.matrix().multiply<double>(as_input(components), right_sides, run);
  // Sweeps are cheap, and find nearly all the zeros. Many components take several calls, so that tasks stay short.
  const auto sweeps = static_cast<int>(std::clamp<std::int64_t>(size, 10, 200));
  const auto at_once = static_cast<int>(std::min<std::int64_t>(sweeps, 1 + (10'000'000 / (size * size))));
  for (int done = 0; done < sweeps; done += at_once) {
    sweep_rows<double>({right_sides, w, w, w, w}, gram, penalty, at_once, 0, run);
  }
  const std::vector<MissingIndices>& missing_indices = entries.missing_indices(kW);
  const auto solve_line = [&](std::int64_t line, RowNnls& nnls) {
    const bool has_missing = !missing_indices.empty() && missing_indices[line].count() > 0;
    if (has_missing) std::fill_n(w.row(line), size, 0);
    if (has_missing && prior != nullptr) {
      nnls.add_to_gram(prior->precision);
      for (std::int64_t at = 0; at < size; ++at) right_sides(line, at) += prior->rhs[at];
    }
    nnls.start(right_sides.row(line), w.row(line));
    if (has_missing) nnls.descend(sweeps, 1e-6);
    nnls.solve();
    return nnls.fit();
  };
  const double fit = sum_over_lines(entries, kW, components, gram, penalty, run, solve_line);
  return {std::move(w), entries.totals().squares + (2 * fit)};
}

}  // namespace parlearn::detail::nmf
