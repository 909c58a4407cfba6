// The choice of a ridge penalty.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>

#include "linear/least_squares/class_targets.hpp"
#include "linear/least_squares/fields.hpp"
#include "linear/least_squares/leave_one_out.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail::least_squares {
namespace {

using Alphas = std::vector<double>;

constexpr int kMaxDecades = 30;  // that a default grid reaches from 1

// Scores alphas, each once: for all targets together, or for each.
class AlphaScores {
 public:
  AlphaScores(const Problem& problem, Targets targets, bool per_target, const RidgeCVExtras& extras, Run& run)
      : targets_(targets), extras_(extras), n_choices_(per_target ? targets.cols() : 1) {
    if (extras.score_alphas) return;
    if (problem.rows() < 2) {
      throw std::invalid_argument(
          "leave-one-out needs at least 2 samples with a weight above 0, but there is 1 sample");
    }
    matrices_ = (problem.is_wide() ? rows_gram : columns_gram)(problem, GramPrecision::kDouble, run);
    errors_.emplace(problem, *matrices_, run);
  }

  [[nodiscard]] std::int64_t n_choices() const { return n_choices_; }
  /// Do further alphas in one call cost next to nothing?
  [[nodiscard]] bool is_cheap() const { return errors_ && !extras_.score_predictions; }
  [[nodiscard]] const NormalMatrices* matrices() const { return matrices_ ? &*matrices_ : nullptr; }
  [[nodiscard]] double of(double alpha, std::int64_t choice) const { return known_.at(alpha)[choice]; }

  /// Of equals, the first.
  double best(const Alphas& alphas, std::int64_t choice) {
    find(alphas);
    return *std::max_element(alphas.begin(), alphas.end(),
                             [&](double a, double b) { return of(a, choice) < of(b, choice); });
  }

  void find(Alphas alphas) {
    alphas.erase(std::remove_if(alphas.begin(), alphas.end(), [&](double alpha) { return known_.count(alpha) > 0; }),
                 alphas.end());
    if (alphas.empty()) return;
    const auto count = static_cast<std::int64_t>(alphas.size());
    if (!errors_) {
      const std::vector<double> scores = extras_.score_alphas(alphas);
      if (scores.size() != alphas.size()) throw std::invalid_argument("score_alphas must give a score for each alpha");
      for (std::int64_t at = 0; at < count; ++at) record(alphas[at], {scores[at]});
    } else if (extras_.score_predictions) {
      const std::vector<double> all = results(alphas, {}, targets_.rows() * targets_.cols(), 1);
      for (std::int64_t at = 0; at < count; ++at) {
        const double* own = all.data() + (at * targets_.rows() * targets_.cols());
        record(alphas[at], extras_.score_predictions({own, targets_.rows(), targets_.cols()}));
      }
    } else {
      const DenseMatrix<double> sums = errors_->squared_errors(alphas, {});
      const double share = static_cast<double>(n_choices_) / static_cast<double>(targets_.rows() * targets_.cols());
      for (std::int64_t at = 0; at < count; ++at) {
        std::vector<double> scores(n_choices_);
        for (std::int64_t col = 0; col < sums.cols(); ++col) scores[col % n_choices_] -= share * sums(at, col);
        record(alphas[at], std::move(scores));
      }
    }
  }

  /// RidgeSearch::cv_results, with these steps from one alpha to the next, and from one row's target to the next.
  std::vector<double> results(const Alphas& alphas, RealSpan weights, std::int64_t alpha_step, std::int64_t step) {
    const std::int64_t size = targets_.rows() * targets_.cols();
    require_memory(8.0 * static_cast<double>(size) * static_cast<double>(alphas.size()), "the leave-one-out results");
    const bool predicts = static_cast<bool>(extras_.score_predictions);
    std::vector<double> all(size * alphas.size(), predicts ? std::numeric_limits<double>::quiet_NaN() : 0);
    errors_->squared_errors(alphas, [&](std::int64_t row, std::int64_t target, std::int64_t place, double error) {
      all[(place * alpha_step) + (((row * targets_.cols()) + target) * step)] =
          predicts ? targets_(row, target) - error : (weights.empty() ? 1 : weights[row]) * error * error;
    });
    return all;
  }

 private:
  void record(double alpha, std::vector<double> scores) {
    if (static_cast<std::int64_t>(scores.size()) != n_choices_) {
      throw std::invalid_argument("scoring must give one score, or with alpha_per_target one for each target");
    }
    for (double& score : scores) score = std::isnan(score) ? -std::numeric_limits<double>::infinity() : score;
    known_[alpha] = std::move(scores);
  }

  Targets targets_;
  const RidgeCVExtras& extras_;
  std::int64_t n_choices_;
  std::optional<NormalMatrices> matrices_;
  std::optional<LeaveOneOut> errors_;
  std::map<double, std::vector<double>> known_;
};

Alphas powers_of_ten(int lowest, int highest) {
  Alphas powers;
  for (int exponent = lowest; exponent <= highest; ++exponent) powers.push_back(std::pow(10.0, exponent));
  return powers;
}

// 0.1, 1 and 10, and beyond whichever end is best. Scores can be flat for many decades, so that side is tried as far as
// alpha matters: up to where it outweighs all columns together, or down to where it spares the smallest.
class DefaultGrid {
 public:
  DefaultGrid(const Problem& problem, AlphaScores& scores) : scores_(scores) {
    double least = 1;
    for (const double square : problem.squares) least = square > 0 ? std::min(least, square) : least;
    const double total = std::accumulate(problem.squares.begin(), problem.squares.end(), 1.0);
    bottom_ = std::max(-kMaxDecades, static_cast<int>(std::floor(std::log10(least))) - 2);
    top_ = std::min(kMaxDecades, static_cast<int>(std::ceil(std::log10(total))) + 1);
    if (scores.is_cheap()) scores.find(powers_of_ten(bottom_, top_));
  }

  double choose(std::int64_t choice) {
    const Alphas usual = powers_of_ten(-1, 1);
    const double inner = scores_.best(usual, choice);
    int low = inner == usual.front() ? bottom_ : -1;
    const int high = inner == usual.back() ? top_ : 1;
    double best = scores_.best(powers_of_ten(low, high), choice);
    // Collinear columns can call for less still.
    while (low > -kMaxDecades && best == std::pow(10.0, low) && gains(best, std::pow(10.0, low + 1), choice) &&
           low < -1) {
      low -= 3;
      best = scores_.best(powers_of_ten(low, high), choice);
    }
    if (!gains(best, inner, choice)) return inner;
    lowest_ = std::min(lowest_, low);
    highest_ = std::max(highest_, high);
    return best;
  }

  /// The usual three, and any side on which a choice fell.
  [[nodiscard]] Alphas alphas() const { return powers_of_ten(lowest_, highest_); }

 private:
  [[nodiscard]] bool gains(double alpha, double other, std::int64_t choice) const {
    constexpr double kMinGain = 1e-3;
    const double score = scores_.of(alpha, choice);
    return score - scores_.of(other, choice) > kMinGain * std::abs(score);
  }

  AlphaScores& scores_;
  int bottom_;
  int top_;
  int lowest_ = -1;
  int highest_ = 1;
};

void check_search(const RidgeCVOptions& options, const RidgeCVExtras& extras) {
  for (const double alpha : extras.alphas) {
    extras.score_alphas ? check_nonnegative("alphas", alpha) : check_positive("alphas", alpha);
  }
  if (extras.score_alphas && (options.store_cv_results || options.alpha_per_target)) {
    throw std::invalid_argument("store_cv_results and alpha_per_target need leave-one-out; leave cv out");
  }
}

LinearState search_and_fit(const FeatureMatrix& features, Targets targets, RealSpan weights,
                           const RidgeCVOptions& options, const RidgeCVExtras& extras, Run& run) {
  check_search(options, extras);
  Request request;
  request.fit_intercept = options.fit_intercept;
  request.tol = RidgeOptions().tol;
  Problem problem(features, targets, weights, std::move(request), run);
  AlphaScores scores(problem, targets, options.alpha_per_target, extras, run);
  Alphas alphas(extras.alphas.begin(), extras.alphas.end());
  std::optional<DefaultGrid> grid;
  if (alphas.empty()) grid.emplace(problem, scores);
  Alphas chosen;
  std::vector<double> best_scores;
  for (std::int64_t choice = 0; choice < scores.n_choices(); ++choice) {
    chosen.push_back(grid ? grid->choose(choice) : scores.best(alphas, choice));
    best_scores.push_back(scores.of(chosen.back(), choice));
    if (best_scores.back() == -std::numeric_limits<double>::infinity()) {
      throw std::invalid_argument("no alpha has a finite score; check scoring, and that every fold has enough samples");
    }
  }
  if (grid) alphas = grid->alphas();
  problem.set_alphas(options.alpha_per_target ? chosen : Alphas(targets.cols(), chosen[0]));
  LinearState state = solve(problem, Method::kAuto, scores.matrices(), run);
  if (options.store_cv_results) {
    state.findings[kCvResults] = scores.results(alphas, weights, 1, static_cast<std::int64_t>(alphas.size()));
  }
  state.findings[kAlpha] = std::move(chosen);
  state.findings[kBestScore] = std::move(best_scores);
  state.findings[kAlphas] = std::move(alphas);
  return state;
}

RidgeSearch search_of(const LinearModel& model) {
  const LinearState& state = LinearAccess::state(model);
  return {state.finding(kAlpha), state.finding(kBestScore), state.finding(kAlphas), state.finding(kCvResults)};
}

}  // namespace
}  // namespace detail::least_squares

RidgeSearch RidgeCV::search() const { return detail::least_squares::search_of(*this); }
RidgeSearch RidgeClassifierCV::search() const { return detail::least_squares::search_of(*this); }

RidgeCV fit_ridge_cv(const FeatureMatrix& features, Targets targets, const RidgeCVOptions& options,
                     const RunContext& context, const RidgeCVExtras& extras) {
  detail::Run run(context);
  return detail::LinearAccess::publish<RidgeCV>(
      detail::least_squares::search_and_fit(features, targets, extras.sample_weight, options, extras, run), options);
}

RidgeClassifierCV fit_ridge_classifier_cv(const FeatureMatrix& features, LabelTable labels,
                                          const RidgeClassifierCVOptions& options, const RunContext& context,
                                          const RidgeCVExtras& extras) {
  detail::Run run(context);
  const detail::least_squares::ClassTargets coded(labels, features.rows(), extras, run);
  detail::LinearState state =
      detail::least_squares::search_and_fit(features, coded.targets(), coded.weights, options, extras, run);
  state.classes = coded.classes;
  return detail::LinearAccess::publish<RidgeClassifierCV>(std::move(state), options);
}

}  // namespace parlearn
