#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/feature_rows.hpp"
#include "kernel_svm/decisions.hpp"
#include "kernel_svm/probabilities.hpp"
#include "linalg/symmetry.hpp"
#include "linear/inputs.hpp"
#include "linear/parallel_fits.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

using Groups = std::vector<std::vector<std::int32_t>>;

// What is kept of a solved problem until all are.
struct ProblemResult {
  std::vector<std::pair<std::int32_t, double>> coefficients;  // by row
  double intercept = 0;
  double objective = 0;
  std::int64_t n_steps = 0;
  bool converged = true;
  bool float_suffices = false;
  PlattSigmoid sigmoid;
};

template <class T>
Buffer<T> buffer_of(const std::vector<T>& values) {
  Buffer<T> buffer(static_cast<std::int64_t>(values.size()));
  std::copy(values.begin(), values.end(), buffer.begin());
  return buffer;
}

// Checks the features, and fills in gamma.
KernelFunction prepare_kernel(const FeatureMatrix& features, KernelSVMOptions& options, Run& run) {
  constexpr int kRowVectors = 24;
  check_features(features, "X", run);
  require_vectors(features, kRowVectors);
  const KernelKind kind = kernel_kind(options);
  if (kind == KernelKind::kPrecomputed) {
    require_dense_kernel(features);
    if (features.rows() != features.cols()) {
      throw std::invalid_argument("a precomputed kernel must be a square matrix, but X is " +
                                  std::to_string(features.rows()) + " x " + std::to_string(features.cols()));
    }
    try {
      check_symmetric(features, true, run);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(std::string("the precomputed kernel ") + error.what());
    }
  } else {
    check_not_vanishing(features, run);
  }
  if (!options.gamma) {
    const bool has_gamma = kind != KernelKind::kLinear && kind != KernelKind::kPrecomputed;
    const double spread = has_gamma ? entry_variance(features, run) * static_cast<double>(features.cols()) : 0;
    options.gamma = spread >= std::numeric_limits<double>::min() ? 1 / spread : 1;
  }
  return kernel_function(options);
}

double bound_of(double C, double weight) {
  constexpr double kHardMargin = 1e100;
  return std::min(kHardMargin, std::min(C, kHardMargin) * weight);
}

// Reports the rounds of a fit that has one problem. Their number is extrapolated from the fall in the violation.
OnRound round_reporter(const RunContext& context, double tol, Run& run) {
  if (!context.on_progress) return {};
  return [&run, tol, round = 0, first = 0.0](double violation) mutable {
    if (round == 0) first = violation;
    if (round == std::numeric_limits<int>::max() / 100 || !(first > tol)) return;
    const double share = std::clamp(std::log(first / std::max(violation, tol)) / std::log(first / tol), 0.01, 1.0);
    ++round;
    run.report({"fit", round, static_cast<int>(round / share), run.seconds(), 0, std::max(violation, 0.0)});
  };
}

ProblemResult solve_problem(const Trainer& trainer, const DualProblem& problem, const OnRound& on_round, Run& run) {
  const TrainedProblem trained = trainer.train(problem, on_round, run);
  ProblemResult result{{}, trained.intercept, 0, trained.n_steps, trained.converged, trained.float_suffices, {}};
  for (std::size_t at = 0; at < trained.coef.size(); ++at) {
    const double coef = trained.coef[at];
    if (coef == 0) continue;
    result.coefficients.emplace_back(problem.ids[at], coef);
    result.objective += (coef * (problem.targets[at] + trained.gradient[at]) / 2) - (problem.epsilon * std::abs(coef));
  }
  return result;
}

SparseRows<double> copy_rows(const FeatureMatrix& features, Ids ids, Run& run) {
  RowLayout layout;
  layout.is_sparse = std::holds_alternative<SparseView>(features.view());
  WorkingRows<double> rows(features, ids, layout, run);
  if (layout.is_sparse && ids.empty()) rows.offsets = Buffer<std::int64_t>(1);
  return {std::move(rows.offsets), std::move(rows.columns), std::move(rows.values)};
}

KernelSVMState assemble_state(const FeatureMatrix& features, const KernelFunction& function, const Trainer& trainer,
                              const Groups& groups, const std::vector<ProblemResult>& results, Run& run) {
  KernelSVMState state;
  state.kernel = function;
  state.n_features = features.cols();
  state.n_samples = features.rows();
  std::vector<bool> is_support(features.rows());
  for (const ProblemResult& result : results) {
    for (const auto& entry : result.coefficients) is_support[entry.first] = true;
  }
  std::vector<std::int32_t> support;
  std::vector<std::int32_t> column_of(features.rows());
  std::vector<std::int32_t> group_of(features.rows());
  state.n_support = Buffer<std::int32_t>(static_cast<std::int64_t>(groups.size()));
  for (std::int32_t group = 0; group < state.n_groups(); ++group) {
    for (const std::int32_t row : groups[group]) {
      if (!is_support[row]) continue;
      column_of[row] = static_cast<std::int32_t>(support.size());
      group_of[row] = group;
      support.push_back(row);
      ++state.n_support[group];
    }
  }
  state.support = buffer_of(support);
  if (function.kind != KernelKind::kPrecomputed) state.vectors = copy_rows(features, support, run);

  state.dual_coef = Buffer<double>(state.n_coef_rows() * state.support.size());
  state.intercept = Buffer<double>(state.n_problems());
  state.n_iter = Buffer<std::int64_t>(state.n_problems());
  state.float_suffices = true;
  for (std::int64_t first = 0; first < state.n_coef_rows(); ++first) {
    for (std::int64_t coef_row = first; coef_row < state.n_coef_rows(); ++coef_row) {
      const std::int64_t problem = state.problem_of(first, coef_row);
      const ProblemResult& result = results[problem];
      for (const auto& [row, coef] : result.coefficients) {
        state.dual_coef[((group_of[row] == first ? coef_row : first) * state.support.size()) + column_of[row]] = coef;
      }
      state.intercept[problem] = result.intercept;
      state.n_iter[problem] = result.n_steps;
      state.converged = state.converged && result.converged && result.sigmoid.converged;
      state.float_suffices = state.float_suffices && result.float_suffices;
    }
  }
  if (function.kind == KernelKind::kLinear) {
    const std::vector<double> shifts = center_projections(state, trainer.layout(), run);
    for (std::int64_t problem = 0; problem < state.n_problems(); ++problem) state.intercept[problem] -= shifts[problem];
  }
  return state;
}

// Each class's rows that have weight.
Groups weighted_classes(const LabeledRows& labeled, const RowWeights& sample_weights) {
  Groups groups(labeled.n_classes());
  for (std::int32_t row = 0; row < static_cast<std::int64_t>(labeled.codes.size()); ++row) {
    if (labeled.weights[row] * sample_weights[row] > 0) groups[labeled.codes[row]].push_back(row);
  }
  if (std::count_if(groups.begin(), groups.end(), [](const auto& rows) { return !rows.empty(); }) < 2) {
    throw std::invalid_argument("the rows with a weight above zero must hold at least 2 classes");
  }
  return groups;
}

// Runs solve(pair, run) for each pair of classes. One with a large share of the work gets all the threads, and the
// others get one each, largest first. Calls on_solved(pair) on the calling thread.
template <class Solve, class OnSolved>
void schedule_pairs(const std::vector<double>& sizes, Run& run, const Solve& solve, const OnSolved& on_solved) {
  constexpr double kMinRowsToShare = 2000;
  std::vector<std::int32_t> order = first_ids(static_cast<std::int64_t>(sizes.size()));
  std::stable_sort(order.begin(), order.end(), [&](auto left, auto right) { return sizes[left] > sizes[right]; });
  double work = 0;
  for (const double size : sizes) work += size * size;
  auto next = order.begin();
  for (; next != order.end(); ++next) {
    const double size = sizes[*next];
    if (size < kMinRowsToShare || 2 * size * size * run.threads() < work) break;
    solve(*next, run);
    on_solved(*next);
  }
  run_parallel_fits(
      order.end() - next, work / static_cast<double>(sizes.size()), run,
      [&](std::int64_t at, Run& own) { solve(next[at], own); }, [&](std::int64_t at) { on_solved(next[at]); });
}

}  // namespace
}  // namespace parlearn::detail::kernel_svm

namespace parlearn {

SVC fit_svc(const FeatureMatrix& features, Span<const std::int64_t> labels, const SVCOptions& options,
            const RunContext& context, const SVCExtras& extras) {
  using namespace detail;
  using namespace kernel_svm;
  check_options(options);
  Run run(context);
  SVCOptions settings = options;
  const KernelFunction function = prepare_kernel(features, settings, run);
  LinearClassifierExtras class_weights;
  class_weights.class_weight = extras.class_weight;
  const LabeledRows labeled = checked_labels(labels, features.rows(), class_weights, run);
  const RowWeights sample_weights = checked_weights(extras.sample_weight, features.rows(), run);
  const Groups groups = weighted_classes(labeled, sample_weights);

  constexpr std::int64_t kMaxClasses = 65536;  // their pairs are counted in 32 bits
  const std::int64_t n_classes = labeled.n_classes();
  const std::string what = "a problem for each pair of " + std::to_string(n_classes) + " classes";
  if (n_classes > kMaxClasses) throw std::invalid_argument("SVC solves " + what + ", and takes at most 65,536");
  // Each class has a support vector in each of its pairs, and most of its rows are one in some pair.
  const auto width = static_cast<double>(n_classes);
  require_memory(width * ((width * sizeof(ProblemResult)) + (static_cast<double>(features.rows()) * sizeof(double))),
                 what);
  std::vector<std::pair<std::int32_t, std::int32_t>> pairs;
  std::vector<double> sizes;
  for (std::int32_t first = 0; first < n_classes; ++first) {
    for (std::int32_t second = first + 1; second < n_classes; ++second) {
      pairs.emplace_back(first, second);
      sizes.push_back(static_cast<double>(groups[first].size() + groups[second].size()));
    }
  }

  Trainer trainer(features, settings, function, run);
  std::vector<ProblemResult> results(pairs.size());
  const auto solve = [&](std::int32_t pair, Run& own) {
    DualProblem problem;
    for (const std::int32_t group : {pairs[pair].first, pairs[pair].second}) {
      const bool is_positive = group == pairs[pair].first;
      for (const std::int32_t row : groups[group]) {
        const double bound = bound_of(settings.C, labeled.weights[row] * sample_weights[row]);
        problem.ids.push_back(row);
        problem.targets.push_back(is_positive ? 1 : -1);
        problem.lower.push_back(is_positive ? 0 : -bound);
        problem.upper.push_back(is_positive ? bound : 0);
      }
    }
    const OnRound on_round = n_classes == 2 ? round_reporter(context, settings.tol, run) : OnRound();
    results[pair] = solve_problem(trainer, problem, on_round, own);
    if (settings.probability) results[pair].sigmoid = calibrate(trainer, problem, settings.random_state, pair, own);
  };
  int n_solved = 0;
  schedule_pairs(sizes, run, solve, [&](std::int32_t pair) {
    if (n_classes == 2) return;
    run.report({"fit", ++n_solved, static_cast<int>(pairs.size()), run.seconds(), results[pair].objective, {}});
  });
  trainer.release_rows();
  if (n_classes == 2) {  // whose decision value is positive for the second
    results[0].intercept = -results[0].intercept;
    for (auto& entry : results[0].coefficients) entry.second = -entry.second;
  }

  KernelSVMState state = assemble_state(features, function, trainer, groups, results, run);
  state.classes = buffer_of(labeled.classes);
  state.class_weight = buffer_of(labeled.class_weights);
  state.prob_a = Buffer<double>(settings.probability ? state.n_problems() : 0);
  state.prob_b = Buffer<double>(state.prob_a.size());
  for (std::int64_t pair = 0; pair < state.prob_a.size(); ++pair) {
    state.prob_a[pair] = results[pair].sigmoid.a;
    state.prob_b[pair] = results[pair].sigmoid.b;
  }
  return KernelSVMAccess::publish<SVC>(std::move(state), settings);
}

SVR fit_svr(const FeatureMatrix& features, Span<const double> targets, const SVROptions& options,
            const RunContext& context, RealSpan sample_weight) {
  using namespace detail;
  using namespace kernel_svm;
  check_options(options);
  Run run(context);
  SVROptions settings = options;
  const KernelFunction function = prepare_kernel(features, settings, run);
  check_targets(Targets(targets), features.rows());
  const RowWeights weights = checked_weights(sample_weight, features.rows(), run);

  DualProblem problem;
  problem.epsilon = settings.epsilon;
  for (std::int32_t row = 0; row < features.rows(); ++row) {
    if (weights[row] == 0) continue;
    problem.ids.push_back(row);
    problem.targets.push_back(targets[row]);
    problem.upper.push_back(bound_of(settings.C, weights[row]));
    problem.lower.push_back(-problem.upper.back());
  }
  // The intercept takes the median, so that an offset in the targets costs the gradient no digits.
  std::vector<double> sorted = problem.targets;
  const auto median = sorted.begin() + static_cast<std::ptrdiff_t>(sorted.size() / 2);
  std::nth_element(sorted.begin(), median, sorted.end());
  for (double& target : problem.targets) target -= *median;

  Trainer trainer(features, settings, function, run);
  std::vector results{solve_problem(trainer, problem, round_reporter(context, settings.tol, run), run)};
  trainer.release_rows();
  results[0].intercept += *median;
  return KernelSVMAccess::publish<SVR>(assemble_state(features, function, trainer, {problem.ids}, results, run),
                                       settings);
}

}  // namespace parlearn
