// L-BFGS with a diagonal preconditioner, and cross-validation along a warm-started regularisation path.
#include "recommenders/feature_rankers/penalized_fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/memory.hpp"
#include "core/pass_log.hpp"
#include "linalg/lbfgs.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

constexpr double kCurvature = 0.25;  // roughly the loss's second derivative, per unit of r and of variance
constexpr double kSearchTolerance = 3e-3;
constexpr double kFallbackPenalty = 1;

// The path is 10^(step / 2), downwards. The loss is a sum, so the best penalty depends little on the data's size.
constexpr int kFirstStep = 10;
constexpr int kLastStep = -4;
constexpr int kMaxConsecutiveIncreases = 2;
constexpr double kStoppingIncrease = 0.02;  // of the loss's decrease so far; one such increase ends the path

LbfgsResult minimize(const RankingLoss& loss, const std::vector<double>& variances, const PenaltySettings& settings,
                     std::vector<double>& weights, Run& run, std::function<void(int, double)> on_iteration = {}) {
  const double regularization = *settings.regularization;
  std::vector<double> curvature(variances.size());
  std::transform(variances.begin(), variances.end(), curvature.begin(), [&](double variance) {
    return variance > 0 ? (kCurvature * loss.total_weight * variance) + regularization : 1;
  });
  const auto objective = [&](const std::vector<double>& point, std::vector<double>& gradient) {
    const double value = loss.evaluate(point, &gradient);
    double square = 0;
    for (std::size_t at = 0; at < point.size(); ++at) {
      square += point[at] * point[at];
      gradient[at] += regularization * point[at];
    }
    return value + (regularization / 2 * square);
  };
  // However strong the penalty, the weights must leave 0: their direction alone makes the ranking.
  const double score_scale = std::sqrt(loss.total_weight / (loss.total_weight + regularization));
  const double tolerance = settings.tol * score_scale * std::sqrt(kCurvature * loss.total_weight);
  return minimize_lbfgs(objective, weights, {settings.max_iter, curvature, tolerance, std::move(on_iteration)}, run);
}

// Follows the path, each fold starting from its last weights, until the held-out loss keeps rising.
double search(const std::vector<Fold>& folds, const std::vector<double>& variances, PenaltySettings settings,
              std::vector<Progress>& history, Run& run) {
  if (folds.empty()) return kFallbackPenalty;
  settings.tol = std::max(settings.tol, kSearchTolerance);
  std::vector<std::vector<double>> weights(folds.size(), std::vector<double>(variances.size()));
  double training_weight = 0;
  double held_out_weight = 0;
  for (const Fold& fold : folds) {
    training_weight += fold.training.total_weight;
    held_out_weight += fold.held_out.total_weight;
  }
  double best = kFallbackPenalty;
  double lowest_loss = std::numeric_limits<double>::infinity();
  double previous = lowest_loss;
  double first = 0;
  for (int step = kFirstStep, rises = 0; step >= kLastStep && rises < kMaxConsecutiveIncreases; --step) {
    settings.regularization = std::pow(10.0, step / 2.0);
    double training = 0;
    double held_out = 0;
    for (std::size_t fold = 0; fold < folds.size(); ++fold) {
      training += minimize(folds[fold].training, variances, settings, weights[fold], run).value;
      held_out += folds[fold].held_out.evaluate(weights[fold], nullptr);
    }
    log_pass({"search", kFirstStep - step + 1, kFirstStep - kLastStep + 1, 0, training / training_weight,
              held_out / held_out_weight},
             history, run);
    if (held_out != previous) rises = held_out > previous ? rises + 1 : 0;
    previous = held_out;
    if (held_out < lowest_loss) {
      lowest_loss = held_out;
      best = *settings.regularization;
    }
    if (step == kFirstStep) first = held_out;
    if (lowest_loss < first && held_out - lowest_loss > kStoppingIncrease * (first - lowest_loss)) break;
  }
  return best;
}

}  // namespace

std::int64_t folds_to_use(std::int64_t count, std::int64_t enough) {
  return count < kFolds ? 0 : std::min(kFolds, ((kFolds * enough) + count - 1) / count);
}

void check_penalty_settings(const PenaltySettings& settings) {
  check_nonnegative("regularization", settings.regularization);
  check_at_least_one("max_iter", settings.max_iter);
  check_positive("tol", settings.tol);
}

void require_memory_for_weights(double n_weights, double other_bytes, const std::string& what) {
  constexpr double kOwnVectors = kFolds + 7;
  require_memory(lbfgs_bytes(n_weights) + (kOwnVectors * n_weights * sizeof(double)) + other_bytes, what);
}

PenalizedFit fit_penalized(const PenalizedProblem& problem, const PenaltySettings& settings, Run& run) {
  PenalizedFit fit;
  if (settings.regularization) {
    fit.regularization = *settings.regularization;
  } else {
    const auto folds =
        problem.validation ? std::vector<Fold>{{problem.loss, *problem.validation}} : problem.make_folds();
    fit.regularization = search(folds, problem.variances, settings, fit.record.history, run);
  }
  fit.weights.resize(problem.variances.size());
  const auto log_iteration = [&](int iteration, double value) {
    Progress pass{"fit", iteration, settings.max_iter, 0, value / problem.loss.total_weight, std::nullopt};
    if (problem.validation) {
      pass.validation = problem.validation->evaluate(fit.weights, nullptr) / problem.validation->total_weight;
    }
    log_pass(pass, fit.record.history, run);
  };
  const PenaltySettings resolved{fit.regularization, settings.max_iter, settings.tol};
  fit.record.converged = minimize(problem.loss, problem.variances, resolved, fit.weights, run, log_iteration).converged;
  return fit;
}

}  // namespace parlearn::detail
