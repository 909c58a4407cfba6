#include "linear/logistic/trainer.hpp"

#include <cmath>
#include <stdexcept>

#include "core/agreement.hpp"
#include "core/pass_log.hpp"
#include "linear/dso.hpp"
#include "linear/logistic/space.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail::logistic {
namespace {

using Options = LogisticRegressionOptions;

enum class Method : std::uint8_t { kNewton, kLiblinear, kDso };
enum class Scheme : std::uint8_t { kAuto, kOneVsRest, kMultinomial };

constexpr std::array<Choice<Method>, 8> kMethods{{{"auto", Method::kNewton},
                                                  {"lbfgs", Method::kNewton},
                                                  {"newton-cg", Method::kNewton},
                                                  {"newton-cholesky", Method::kNewton},
                                                  {"sag", Method::kNewton},
                                                  {"saga", Method::kNewton},
                                                  {"liblinear", Method::kLiblinear},
                                                  {"dso", Method::kDso}}};
constexpr std::array<Choice<Scheme>, 3> kSchemes{
    {{"auto", Scheme::kAuto}, {"ovr", Scheme::kOneVsRest}, {"multinomial", Scheme::kMultinomial}}};
constexpr double kStrongestPenalty = 1e200;  // it leaves every weight at 0 or next to it, and nothing overflows

Method method_of(const Options& options) { return choose("solver", kMethods, options.solver); }

struct PathPoint {
  double C = 0;
  LinearState* state = nullptr;
};

class Trainer {
 public:
  Trainer(const FeatureMatrix& features, const LabeledRows& rows, const Options& options, std::vector<PathPoint> path,
          const LinearState* start, Effort effort, Run& run)
      : features_(features),
        rows_(rows),
        options_(options),
        path_(std::move(path)),
        start_(start),
        effort_(effort),
        run_(run) {}

  void fit() {
    for (const PathPoint& point : path_) point.state->classes = rows_.classes;
    if (method_of(options_) == Method::kDso) return fit_saddle_point(*path_.front().state);
    if (options_.multi_class == "multinomial" || rows_.n_classes() == 2) {
      return fit_outputs(0, rows_.codes, rows_.n_classes(), weights_of([&](auto row) { return rows_.weights[row]; }));
    }
    for (std::int64_t output = 0; output < rows_.n_classes(); ++output) {
      std::vector<std::int32_t> labels(rows_.codes.size());
      for (std::size_t row = 0; row < labels.size(); ++row) labels[row] = rows_.codes[row] == output ? 1 : 0;
      // liblinear weights a class only in its own problem.
      const bool weights_all = method_of(options_) != Method::kLiblinear;
      Vector weights = weights_of(
          [&](auto row) { return (weights_all || labels[row] ? rows_.weights : rows_.sample_weights)[row]; });
      fit_outputs(output, std::move(labels), 2, std::move(weights));
    }
  }

 private:
  template <class Weight>
  [[nodiscard]] Vector weights_of(const Weight& weight) const {
    Vector weights(features_.rows());
    for (std::int64_t row = 0; row < features_.rows(); ++row) weights[row] = weight(row);
    return weights;
  }

  void fit_outputs(std::int64_t first, std::vector<std::int32_t> labels, std::int64_t n_classes, Vector weights) {
    const double total = run_.ranks().sum(std::accumulate(weights.begin(), weights.end(), 0.0));
    for (double& weight : weights) weight /= total;
    Loss loss(std::move(labels), n_classes, std::move(weights), run_);
    const bool is_liblinear = method_of(options_) == Method::kLiblinear;
    const double scaling = is_liblinear ? options_.intercept_scaling : 1;
    const Design design(features_, loss.weights(), options_.fit_intercept ? scaling : 0,
                        options_.fit_intercept && !is_liblinear, run_);

    // A softmax of two classes has the weights -w and w, and the log odds 2 w.
    const double to_odds = n_classes == 2 && options_.multi_class == "multinomial" ? 2 : 1;
    const auto on_iteration = [&](int iteration, double objective, std::optional<double> gap) {
      if (effort_ != Effort::kCertified) return run_.check_interrupt();
      const std::string stage = loss.width() == rows_.n_outputs() ? "fit" : "class " + std::to_string(first);
      log_pass({stage, iteration, options_.max_iter, 0, objective, gap}, path_.front().state->history, run_);
    };
    NewtonOptions settings{{}, options_.max_iter, options_.tol, on_iteration, effort_};
    for (const PathPoint& point : path_) {
      const double strength = std::min(1 / (point.C * total), kStrongestPenalty);
      settings.penalties.push_back({strength * options_.l1_ratio, strength * (1 - options_.l1_ratio) / to_odds});
    }
    Vector start;
    if (start_ != nullptr)
      start = starting_weights(*start_, design, first, loss.width(), settings.penalties[0], to_odds);
    auto point = path_.begin();
    const std::vector<std::int32_t> used =
        start_ == nullptr ? used_columns(design, loss, settings.penalties[0]) : std::vector<std::int32_t>();
    const std::optional<Design> narrow = used.empty() ? std::nullopt : std::optional(design.select(used, run_));
    minimize_newton(narrow ? *narrow : design, loss, std::move(start), settings, run_, [&](const NewtonFit& fit) {
      LinearState& state = *(point++)->state;
      keep_weights(state, design, fit.weights, used, first, loss.width(), to_odds);
      state.n_iter.push_back(fit.n_iter);
      if (fit.gap) state.dual_gap.push_back(*fit.gap);
      state.converged &= fit.converged;
      state.solver = fit.solver;
    });
  }

  // The columns that vary, if the solver's vectors would outweigh a copy of those, as with hashed words. Otherwise
  // none.
  std::vector<std::int32_t> used_columns(const Design& design, const Loss& loss, Penalty penalty) {
    std::vector<std::int32_t> used;
    if (!design.matrix.is_sparse() || penalty.l1 > 0 || suits_row_space(design, loss, penalty, run_)) return used;
    for (std::int32_t col = 0; col < design.n_features(); ++col) {
      if (design.squares[col] > 0) used.push_back(col);
    }
    const auto unused_weights = static_cast<double>((design.n_features() - size_of(used)) * loss.width());
    if (4 * size_of(used) > 3 * design.n_features() || 4 * unused_weights < design.total_stored) used.clear();
    return used;
  }

  static double score_of_center(const LinearState& state, const Design& design, std::int64_t output) {
    const double* center = design.matrix.center();
    const double* coef = state.coef_rows().row(output);
    return center == nullptr ? 0 : std::inner_product(coef, coef + state.n_features, center, 0.0);
  }

  static Vector starting_weights(const LinearState& state, const Design& design, std::int64_t first, std::int64_t width,
                                 Penalty penalty, double to_odds) {
    const std::int64_t n_features = state.n_features;
    Vector weights((n_features + 1) * width);
    for (std::int64_t at = 0; at < width; ++at) {
      for (std::int64_t col = 0; col < n_features; ++col) {
        weights[(col * width) + at] = to_odds * state.coef_rows()(first + at, col);
      }
      const double intercept = state.intercept[first + at] + score_of_center(state, design, first + at);
      if (design.constant > 0) weights[(n_features * width) + at] = to_odds * intercept / design.constant;
    }
    for (std::int64_t col = penalty.l1 > 0 ? n_features : 0; width > 1 && col <= n_features; ++col) {
      subtract_mean(&weights[col * width], width);
    }
    return weights;
  }

  // The weights are those of the `used` columns, or of all if that is empty.
  void keep_weights(LinearState& state, const Design& design, const Vector& weights,
                    const std::vector<std::int32_t>& used, std::int64_t first, std::int64_t width, double to_odds) {
    const std::int64_t count = used.empty() ? state.n_features : size_of(used);
    const auto keep_feature = [&](std::int64_t place) {
      for (std::int64_t at = 0; at < width; ++at) {
        state.coef_rows()(first + at, used.empty() ? place : used[place]) = weights[(place * width) + at] / to_odds;
      }
    };
    visit_all(count, run_, keep_feature, 4 * width);
    const auto keep_intercept = [&](std::int64_t at) {
      state.intercept[first + at] =
          (design.constant * weights[(count * width) + at] / to_odds) - score_of_center(state, design, first + at);
    };
    visit_all(width, run_, keep_intercept, state.n_features);
    if (width > 1) subtract_mean(state.intercept.data(), width);
  }

  void fit_saddle_point(LinearState& state) {
    if (start_ != nullptr)
      throw std::invalid_argument("solver 'dso' cannot start from given coefficients; turn warm_start off");
    MarginProblems problems;
    problems.loss = MarginLoss::kLogistic;
    problems.count = static_cast<int>(rows_.n_outputs());
    problems.signed_cost = [&](int problem, std::int64_t row) {
      const bool is_positive = rows_.codes[row] == (rows_.n_classes() == 2 ? 1 : problem);
      return (is_positive ? options_.C : -options_.C) * rows_.weights[row];
    };
    problems.intercept_scaling = options_.fit_intercept ? 1 : 0;
    problems.max_iter = options_.max_iter;
    problems.tol = options_.tol;
    problems.seed = options_.random_state;
    problems.unit = options_.C * rows_.weights.total;
    MarginFit fit = fit_dso(features_, problems, run_);

    state.coef = std::move(fit.coef);
    state.intercept = std::move(fit.intercept);
    state.history = std::move(fit.history);
    state.n_iter = {fit.n_iter};
    state.dual_gap = {fit.dual_gap};
    state.converged = fit.converged;
    state.solver = "dso";
  }

  const FeatureMatrix& features_;
  const LabeledRows& rows_;
  const Options& options_;
  std::vector<PathPoint> path_;
  const LinearState* start_;  // null for a cold start
  Effort effort_;
  Run& run_;
};

}  // namespace

void check_options(const Options& options) {
  if (!(options.C > 0)) throw std::invalid_argument("C must be above 0; got " + option_text(options.C));
  if (!(options.l1_ratio >= 0) || options.l1_ratio > 1) {
    throw std::invalid_argument("l1_ratio must be from 0 to 1; got " + option_text(options.l1_ratio));
  }
  check_nonnegative("tol", options.tol);
  check_nonnegative("max_iter", options.max_iter);
  if (!(options.intercept_scaling >= 1e-30) || options.intercept_scaling > 1e30) {
    throw std::invalid_argument("intercept_scaling must be from 1e-30 to 1e30; got " +
                                option_text(options.intercept_scaling));
  }
  const Method method = method_of(options);
  if (choose("multi_class", kSchemes, options.multi_class) == Scheme::kMultinomial && method != Method::kNewton) {
    throw std::invalid_argument("solver '" + options.solver +
                                "' fits each class against the rest, so multi_class cannot be 'multinomial'");
  }
  if (method == Method::kDso && (options.l1_ratio > 0 || std::isinf(options.C))) {
    throw std::invalid_argument("solver 'dso' needs an L2 penalty: l1_ratio = 0 and a finite C");
  }
}

std::string resolve_multi_class(const Options& options, std::int64_t n_classes) {
  if (options.multi_class != "auto") return options.multi_class;
  return n_classes > 2 && method_of(options) == Method::kNewton ? "multinomial" : "ovr";
}

void train(const FeatureMatrix& features, const LabeledRows& rows, const Options& options, bool is_warm,
           LinearState& state, Run& run) {
  Trainer(features, rows, options, {{options.C, &state}}, is_warm ? &state : nullptr, Effort::kCertified, run).fit();
}

std::vector<LinearState> follow_path(const FeatureMatrix& features, const LabeledRows& rows, const Options& options,
                                     const std::vector<double>& Cs, const LinearState* start, Effort effort, Run& run) {
  std::vector<LinearState> states(Cs.size(), LinearState(rows.n_outputs(), features.cols(), run));
  std::vector<PathPoint> path(Cs.size());
  for (std::size_t at = 0; at < Cs.size(); ++at) path[at] = {Cs[at], &states[at]};
  Trainer(features, rows, options, std::move(path), start, effort, run).fit();
  return states;
}

}  // namespace parlearn::detail::logistic
