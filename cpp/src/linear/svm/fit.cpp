#include "linear/svm/fit.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "core/agreement.hpp"
#include "core/memory.hpp"
#include "linear/dso.hpp"
#include "linear/inputs.hpp"
#include "linear/parallel_fits.hpp"
#include "linear/svm/dual_descent.hpp"
#include "linear/svm/lane_weights.hpp"
#include "linear/svm/newton.hpp"
#include "linear/svm/newton_system.hpp"
#include "linear/svm/proximal_newton.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace svm {
namespace {

enum class Method : std::uint8_t { kAuto, kDualDescent, kNewton, kDso };

constexpr std::array<Choice<Method>, 4> kMethods{
    {{"auto", Method::kAuto}, {"dcd", Method::kDualDescent}, {"newton", Method::kNewton}, {"dso", Method::kDso}}};
constexpr std::array<Choice<MarginLoss>, 2> kLosses{
    {{"hinge", MarginLoss::kHinge}, {"squared_hinge", MarginLoss::kSquaredHinge}}};
constexpr std::array<Choice<bool>, 2> kIsL1{{{"l2", false}, {"l1", true}}};

void check_scale(const std::string& name, double value) {
  if (value >= 1e-30 && value <= 1e30) return;
  throw std::invalid_argument(name + " must be from 1e-30 to 1e30; got " + option_text(value));
}

void check_options(const LinearSVCOptions& options) {
  check_scale("C", options.C);
  check_scale("intercept_scaling", options.intercept_scaling);
  check_positive("tol", options.tol);
  check_nonnegative("max_iter", options.max_iter);
  const Method method = choose("solver", kMethods, options.solver);
  const MarginLoss loss = choose("loss", kLosses, options.loss);
  if (!choose("penalty", kIsL1, options.penalty)) return;
  if (loss == MarginLoss::kHinge) {
    throw std::invalid_argument("penalty='l1' with loss='hinge' is not supported; use loss='squared_hinge'");
  }
  if (method == Method::kDualDescent || method == Method::kDso) {
    throw std::invalid_argument("solver '" + options.solver + "' needs penalty='l2'");
  }
}

class Trainer {
 public:
  Trainer(const FeatureMatrix& features, const LabeledRows& rows, const LinearSVCOptions& options, Run& run)
      : data_(features),
        rows_(rows),
        options_(options),
        run_(run),
        loss_(choose("loss", kLosses, options.loss)),
        is_l1_(choose("penalty", kIsL1, options.penalty)),
        method_(choose("solver", kMethods, options.solver)),
        constant_(options.fit_intercept ? options.intercept_scaling : 0),
        state_(rows.n_outputs(), features.cols(), run) {
    state_.classes = rows.classes;
  }

  LinearState fit_saddle_points() && {
    const MarginProblems problems{loss_,
                                  static_cast<int>(rows_.n_outputs()),
                                  [&](int output, std::int64_t row) { return signed_cost(output, row); },
                                  constant_,
                                  true,
                                  options_.max_iter,
                                  options_.tol,
                                  options_.random_state};
    MarginFit fit = fit_dso(data_.features(), problems, run_);
    state_.coef = std::move(fit.coef);
    state_.intercept = std::move(fit.intercept);
    state_.history = std::move(fit.history);
    state_.n_iter = {fit.n_iter};
    state_.dual_gap = {fit.dual_gap};
    state_.converged = fit.converged;
    state_.solver = "dso";
    return std::move(state_);
  }

  LinearState fit_exactly() && {
    const std::int64_t count = rows_.n_outputs();
    descends_ = !is_l1_ && method_ != Method::kNewton && suits_descent();
    // Classes share passes only as far as that leaves no thread idle.
    const std::int64_t threads = run_.threads();
    const std::int64_t at_once = threads * (descends_ ? max_lanes(data_) : 1);
    const std::int64_t n_groups = std::min(count, threads * ((count + at_once - 1) / at_once));
    const auto n_vectors = static_cast<double>((8 * std::min(count, threads)) + (3 * std::min(count, at_once)));
    require_memory(n_vectors * sizeof(double) * static_cast<double>(data_.rows() + data_.cols()),
                   "The solver's vectors");
    state_.n_iter.resize(count);
    state_.dual_gap.resize(count);
    outcomes_.resize(count);
    const auto first_of = [&](std::int64_t group) { return count * group / n_groups; };
    bool ran_newton = false;
    const auto finish = [&](std::int64_t group) {
      for (std::int64_t output = first_of(group); output < first_of(group + 1); ++output) {
        const Outcome& outcome = outcomes_[output];
        state_.history.insert(state_.history.end(), outcome.history.begin(), outcome.history.end());
        if (count > 1)
          std::for_each(outcome.history.begin(), outcome.history.end(), [&](auto& at) { run_.report(at); });
        state_.converged = state_.converged && outcome.converged;
        ran_newton = ran_newton || outcome.ran_newton;
      }
    };
    constexpr double kTypicalPasses = 50;
    run_parallel_fits(
        n_groups, kTypicalPasses * static_cast<double>(data_.stored()), run_,
        [&](std::int64_t group, Run& own) { fit_outputs(first_of(group), first_of(group + 1), own); }, finish);
    state_.solver = descends_ ? "dcd" : "newton";
    if (descends_ && ran_newton) state_.solver += "+newton";
    return std::move(state_);
  }

 private:
  struct Outcome {
    std::vector<Progress> history;
    bool converged = false;
    bool ran_newton = false;
  };

  // Measures the rows, unless Newton's method can factor its Hessian. With more rows than columns, the dual of the
  // squared hinge has directions whose curvature is only 1 / (2 C), so descent needs passes in proportion to 2 C |x|^2.
  bool suits_descent() {
    constexpr double kMaxCondition = 10;  // past which it ran out of passes, on generated text and one-hot data
    const bool is_forced = method_ == Method::kDualDescent;
    if (!is_forced && data_.cols() < std::min(data_.rows(), max_factored_size(data_))) return false;
    squares_ = row_squares(data_.features(), run_);
    if (is_forced || loss_ == MarginLoss::kHinge || data_.rows() < 3 * data_.cols()) return true;
    const double total = sum_elements(data_.rows(), run_, [&](auto row) { return rows_.weights[row] * squares_[row]; });
    return 2 * options_.C * total <= kMaxCondition * static_cast<double>(data_.rows());
  }

  // As in liblinear, among more than two classes a class's weight counts only in its own problem.
  [[nodiscard]] double signed_cost(std::int64_t output, std::int64_t row) const {
    const bool is_binary = rows_.n_classes() == 2;
    if (rows_.codes[row] == (is_binary ? 1 : output)) return options_.C * rows_.weights[row];
    return -options_.C * (is_binary ? rows_.weights : rows_.sample_weights)[row];
  }

  // The last digits come cheaply, above all where the objective is smooth.
  [[nodiscard]] double target_gap() const {
    constexpr double kResolution = 1e-13;
    const double tol = options_.tol;
    return std::max(tol / 100 * (is_l1_ || loss_ == MarginLoss::kHinge ? 1 : std::min(tol, 1.0)), kResolution);
  }

  Task task_of(std::int64_t output, Run& run) {
    MarginProblem problem{data_, constant_, loss_, Vector(data_.rows())};
    for_elements(data_.rows(), run, [&](std::int64_t row) { problem.signed_costs[row] = signed_cost(output, row); });
    const auto record = [this, output](const Solution& now) {
      std::vector<Progress>& history = outcomes_[output].history;
      history.push_back({stage_of_problem(output, rows_.n_outputs()), now.n_iter, options_.max_iter, run_.seconds(),
                         now.objective, now.gap});
      if (rows_.n_outputs() == 1) run_.report(history.back());
    };
    return {std::move(problem),
            {target_gap(), options_.max_iter, record},
            {Vector(data_.cols() + 1), Vector(data_.rows())}};
  }

  void fit_outputs(std::int64_t begin, std::int64_t end, Run& run) {
    // Descent that needs more full passes is held back by the conditioning, which Newton's method minds less.
    constexpr double kMaxFullPasses = 60;
    const bool only_descends = method_ == Method::kDualDescent;
    std::vector<Task> tasks;
    for (std::int64_t output = begin; output < end; ++output) {
      tasks.push_back(task_of(output, run));
      if (!only_descends) tasks.back().goal.max_iter /= 2;
    }
    const double max_full_passes = only_descends ? std::numeric_limits<double>::infinity() : kMaxFullPasses;
    if (descends_) descend_dual(tasks, squares_, max_full_passes, options_.random_state, run);
    for (std::int64_t output = begin; output < end; ++output) {
      auto& [problem, goal, solution] = tasks[output - begin];
      Outcome& outcome = outcomes_[output];
      goal.max_iter = options_.max_iter;
      outcome.ran_newton = !descends_ || (!only_descends && !goal.is_met(solution));
      if (outcome.ran_newton) (is_l1_ ? minimize_with_l1 : minimize_primal)(problem, goal, solution, run);
      std::copy_n(solution.weights.begin(), data_.cols(), state_.coef_rows().row(output));
      state_.intercept[output] = constant_ * solution.weights.back();
      state_.n_iter[output] = solution.n_iter;
      state_.dual_gap[output] = solution.gap;
      outcome.converged =
          solution.is_exact || solution.gap <= std::max(options_.tol, target_gap()) * solution.objective;
    }
  }

  DataMatrix data_;
  const LabeledRows& rows_;
  const LinearSVCOptions& options_;
  Run& run_;
  MarginLoss loss_;
  bool is_l1_;
  Method method_;
  double constant_;
  bool descends_ = false;
  Vector squares_;
  std::vector<Outcome> outcomes_;
  LinearState state_;
};

}  // namespace
}  // namespace svm

void OptionFields<LinearSVCOptions>::check_resolved(const Options& options) { svm::check_options(options); }

LinearSVC fit_linear_svc_part(Transport* transport, const FeatureMatrix& features, Span<const std::int64_t> labels,
                              const LinearSVCOptions& options, const RunContext& context,
                              const LinearClassifierExtras& extras) {
  Run run(context, transport);
  Ranks& ranks = run.ranks();
  LinearState state;
  ranks.collective_scope("fit_linear_svc", [&] {
    svm::check_options(options);
    require_same_fields(options, ranks);
    const bool is_dso = options.solver == "dso" || (transport != nullptr && options.solver == "auto");
    if (transport != nullptr && (!is_dso || options.penalty != "l2")) {
      throw std::invalid_argument("a fit across ranks needs penalty='l2', and solver 'dso' or 'auto'");
    }
    if (extras.coef.rows() > 0 || !extras.intercept.empty()) {
      throw std::invalid_argument("LinearSVC cannot start from given coefficients");
    }
    const FeatureMatrix part = check_local_rows(features, "X", run);
    require_vectors(part, 6);
    check_not_vanishing(part, run);
    const LabeledRows rows = checked_labels(labels, part.rows(), extras, run);
    svm::Trainer trainer(part, rows, options, run);
    state = is_dso ? std::move(trainer).fit_saddle_points() : std::move(trainer).fit_exactly();
  });
  return LinearAccess::publish<LinearSVC>(std::move(state), options);
}

}  // namespace detail

LinearSVC fit_linear_svc(const FeatureMatrix& features, Span<const std::int64_t> labels,
                         const LinearSVCOptions& options, const RunContext& context,
                         const LinearClassifierExtras& extras) {
  return detail::fit_linear_svc_part(nullptr, features, labels, options, context, extras);
}

}  // namespace parlearn
