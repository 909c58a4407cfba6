#include "kernel_svm/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "support/message.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

constexpr std::int64_t kMinFloatRows = 1000;  // smaller fits take milliseconds in double
constexpr double kMinFloatTolerance = 1e-5;
constexpr double kFloatRounding = std::numeric_limits<float>::epsilon();

double kernel_bound(KernelFunction function, double largest_norm) {
  function.coef0 = std::abs(function.coef0);
  return self_kernel(function, largest_norm);
}

}  // namespace

bool suits_float(const KernelFunction& function, double largest_norm) {
  const double scaled = function.gamma * largest_norm;
  return function.kind != KernelKind::kLinear && largest_norm > 1e-20 && largest_norm < 1e20 && scaled > 1e-2 &&
         scaled < 1e3 && std::abs(function.coef0) < 1e3 && kernel_bound(function, largest_norm) > 1e-10 &&
         kernel_bound(function, kFloatNormMargin * largest_norm) < 1e20;
}

void check_kernel_range(const KernelFunction& function, double largest_norm) {
  if (kernel_bound(function, largest_norm) < 1e150) return;
  throw OptionError("the kernel's values pass 1e150; scale the features, or lower " + option("gamma") + " or " +
                    option("degree"));
}

Trainer::Trainer(const FeatureMatrix& features, const KernelSVMOptions& options, const KernelFunction& function,
                 Run& run)
    : features_(features), options_(options), function_(function) {
  if (function.kind == KernelKind::kPrecomputed) return;
  layout_ = choose_layout(features, function.kind);
  const std::vector<std::int32_t> ids = first_ids(features.rows());
  if (features.rows() >= kMinFloatRows && function.kind != KernelKind::kLinear && options.tol >= kMinFloatTolerance) {
    if (suits_float(function, floats_.emplace(features, ids, layout_, run).largest_norm)) return;
    floats_.reset();
  }
  check_kernel_range(function, doubles_.emplace(features, ids, layout_, run).largest_norm);
}

SolverSettings Trainer::settings() const {
  const std::int64_t max_steps = options_.max_iter < 0 ? std::numeric_limits<std::int64_t>::max() : options_.max_iter;
  return {options_.tol, max_steps, options_.shrinking, {}};
}

TrainedProblem Trainer::train(const DualProblem& problem, const OnRound& on_round, Run& run) const {
  TrainedProblem trained;
  if (!floats_) {
    const auto kernel =
        doubles_ ? computed_kernel(*doubles_, function_, cache_bytes(), run) : precomputed_kernel(features_, run);
    train_in_double(problem, *kernel, on_round, trained, run);
    return trained;
  }
  trained.float_suffices = train_in_float(problem, on_round, trained, run);
  if (trained.float_suffices) return trained;
  const WorkingRows<double> rows(features_, problem.ids, layout_, run);
  DualProblem renumbered = problem;
  renumbered.ids = first_ids(rows.size());
  train_in_double(renumbered, *computed_kernel(rows, function_, cache_bytes(), run), on_round, trained, run);
  return trained;
}

bool Trainer::train_in_float(const DualProblem& problem, const OnRound& on_round, TrainedProblem& trained,
                             Run& run) const {
  const double allowed = std::min(options_.tol, 1e-3) / 4;
  // Independent roundings give an error of about this many for each unit of magnification.
  constexpr double kTypicalRoundings = 4;
  const double max_magnification = allowed / (kTypicalRoundings * kFloatRounding);
  SolverSettings solver = settings();
  solver.proceed = [&](double violation, double magnification) {
    if (on_round) on_round(violation);
    return magnification <= max_magnification;
  };
  const SolverEnd end =
      solve_dual(problem, *computed_kernel(*floats_, function_, cache_bytes(), run), solver, trained, run);
  trained.converged = end == SolverEnd::kConverged;
  return end != SolverEnd::kStopped && float_error(problem, trained.coef, run) <= allowed;
}

void Trainer::train_in_double(const DualProblem& problem, KernelMatrix& kernel, const OnRound& on_round,
                              TrainedProblem& trained, Run& run) const {
  // Past this, roundings alone move the decision values by a hundredth of the targets' size.
  double size = 0;
  for (const double target : problem.targets) size = std::max(size, std::abs(target));
  const double max_magnification = std::max(options_.tol, size / 100) / std::numeric_limits<double>::epsilon();
  SolverSettings solver = settings();
  solver.proceed = [&](double violation, double magnification) {
    if (on_round) on_round(violation);
    return magnification <= max_magnification;
  };
  const SolverEnd end = solve_dual(problem, kernel, solver, trained, run);
  if (end == SolverEnd::kStopped) {
    throw OptionError(option("C") + " times the kernel's values is too large for double precision; lower " +
                      option("C") + ", or centre and scale the features");
  }
  trained.converged = end == SolverEnd::kConverged;
}

// The largest difference that float makes to the decision values of some support vectors: a few that are evenly spread,
// and a few with the largest norms. Unlike an estimate, it sees the errors of repeated rows add up.
double Trainer::float_error(const DualProblem& problem, const std::vector<double>& coef, Run& run) const {
  std::vector<std::int32_t> support;
  std::vector<double> weights;
  for (std::size_t at = 0; at < coef.size(); ++at) {
    if (coef[at] == 0) continue;
    support.push_back(problem.ids[at]);
    weights.push_back(coef[at]);
  }
  const auto n_support = static_cast<std::int64_t>(support.size());
  const std::int64_t half = std::min<std::int64_t>(n_support, 8);
  std::vector<std::int32_t> probes = support;
  std::partial_sort(probes.begin(), probes.begin() + half, probes.end(), [&](std::int32_t left, std::int32_t right) {
    return std::pair(floats_->norms[left], left) > std::pair(floats_->norms[right], right);
  });
  probes.resize(half);
  for (std::int64_t at = 0; at < half; ++at) probes.push_back(support[at * n_support / half]);
  if (probes.empty()) return 0;

  std::vector<double> errors(Panel<float>::kMaxLanes);
  const auto add = [&](const auto& panel, const auto& rows, Ids ids, const double* factors, double sign) {
    typename std::decay_t<decltype(panel)>::Tile tile;
    panel.evaluate(function_, rows, ids, tile);
    for (std::int64_t row = 0; row < ids.size(); ++row) {
      for (std::int64_t lane = 0; lane < 2 * half; ++lane) {
        errors[lane] += sign * factors[row] * tile.values[(row * panel.width()) + lane];
      }
    }
  };
  const WorkingRows<double> precise_probes(features_, probes, layout_, run);
  Panel<double> precise;
  precise.pack(precise_probes, first_ids(2 * half));
  Panel<float> rounded;
  rounded.pack(*floats_, probes);
  for (std::int64_t first = 0; first < n_support; first += kTileRows) {
    const Ids some(support.data() + first, std::min(kTileRows, n_support - first));
    add(rounded, *floats_, some, weights.data() + first, 1);
    add(precise, WorkingRows<double>(features_, some, layout_, run), first_ids(some.size()), &weights[first], -1);
  }
  double largest = 0;
  for (const double error : errors) largest = std::max(largest, std::abs(error));
  return largest;
}

}  // namespace parlearn::detail::kernel_svm
