// LogisticRegressionCV: warm-started paths over C for each fold and l1_ratio, on a grid that extends while it helps.
#include <algorithm>
#include <cmath>
#include <deque>
#include <stdexcept>
#include <utility>

#include "core/agreement.hpp"
#include "core/memory.hpp"
#include "core/pass_log.hpp"
#include "linear/fold_weights.hpp"
#include "linear/logistic/fit.hpp"
#include "linear/logistic/folds.hpp"
#include "linear/logistic/trainer.hpp"
#include "linear/logistic/vectors.hpp"
#include "linear/parallel_fits.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace logistic {
namespace {

using SearchOptions = LogisticRegressionCVOptions;

constexpr int kDefaultCs = 10;
constexpr int kMaxExtensions = 20;  // at each end: 18 powers of ten in C, or 9 in the features' scale
constexpr double kMinGain = 1e-4;   // in the mean log loss
constexpr double kIdleShrinkage = 0.99;
constexpr double kSameScore = 1e-12;
constexpr double kProductsPerFit = 20;
constexpr std::array<Choice<bool>, 2> kIsAccuracy{{{"accuracy", true}, {"neg_log_loss", false}}};

void check_search(const SearchOptions& options) {
  check_options(options);
  if (options.solver == "dso") throw std::invalid_argument("solver 'dso' takes no warm start, which a search needs");
  check_at_least_one("Cs", options.Cs);
  if (options.cv < 2) throw std::invalid_argument("cv must be at least 2; got " + option_text(options.cv));
  choose("scoring", kIsAccuracy, options.scoring);
}

Vector first_grid(const SearchOptions& options, Span<const double> given) {
  for (const double C : given) {
    if (!(C > 0)) throw std::invalid_argument("Cs must be above 0; got " + option_text(C));
  }
  if (!given.empty()) return {given.begin(), given.end()};
  const int count = options.Cs.value_or(kDefaultCs);
  require_memory(8.0 * count, "the values of Cs");
  Vector Cs(count);
  for (int at = 0; at < count; ++at) Cs[at] = std::pow(10.0, -4 + (at * (8.0 / std::max(count - 1, 1))));
  return Cs;
}

struct FoldScore {
  double score = 0;
  double log_loss = 0;

  [[nodiscard]] bool outscores(const FoldScore& other) const {
    if (std::isnan(other.score)) return !std::isnan(score);
    return score - other.score > kSameScore * std::min(std::abs(score), std::abs(other.score));
  }
  [[nodiscard]] bool beats(const FoldScore& other) const {
    return outscores(other) || (!other.outscores(*this) && log_loss < other.log_loss);
  }
};

struct Trial {
  LinearState model;
  FoldScore fold_score;
  bool is_final = false;  // more work would not change it
};

// Fits along one path, each from the one before.
struct PathSegment {
  std::int64_t path = 0;
  Vector Cs;
  const LinearState* start = nullptr;
};

struct GridPoint {
  std::int64_t ratio = 0;
  std::int64_t C = 0;
};

class Search {
 public:
  Search(const FeatureMatrix& features, const LabeledRows& rows, const FoldWeights& folds, const SearchOptions& options,
         const LogisticRegressionCVExtras& extras, LinearState& state, Run& run)
      : features_(features),
        rows_(rows),
        folds_(folds),
        options_(options),
        extras_(extras),
        state_(state),
        run_(run),
        ratios_(extras.l1_ratios.begin(), extras.l1_ratios.end()) {
    if (ratios_.empty()) ratios_.push_back(options.l1_ratio);
    for (const double ratio : ratios_) check_fraction("l1_ratios", ratio);
    paths_.resize(folds.size() * ratios_.size());
  }

  void try_grid() {
    add(first_grid(options_, extras_.Cs), true);
    if (options_.Cs || !extras_.Cs.empty()) return;
    const double step = Cs_[1] / Cs_[0];
    for (const bool is_top : {true, false}) {
      for (int count = 0; count < kMaxExtensions && (gains_at_end(is_top) || misses_feature_scale(is_top)); ++count) {
        add({is_top ? Cs_.back() * step : Cs_.front() / step}, is_top);
      }
    }
  }

  // The most expensive fits are mostly overfitted ones, which will not be chosen. So all are brief at first, and this
  // finishes the best and its two neighbours in C. False if they were finished.
  bool finish_best() {
    const std::vector<GridPoint> points = choices();
    std::vector<PathSegment> segments;
    std::vector<Trial*> unfinished;
    for (std::int64_t fold = 0; fold < folds_.size(); ++fold) {
      const GridPoint best = points[fold];
      const std::int64_t path = (fold * size_of(ratios_)) + best.ratio;
      for (std::int64_t C = std::max<std::int64_t>(best.C - 1, 0); C < std::min(best.C + 2, size_of(Cs_)); ++C) {
        Trial& each = paths_[path][C];
        if (each.is_final) continue;
        segments.push_back({path, {Cs_[C]}, &each.model});
        unfinished.push_back(&each);
      }
    }
    if (segments.empty()) return false;
    std::vector<std::vector<Trial>> found = fit_segments(segments, Effort::kRough);
    for (std::size_t index = 0; index < found.size(); ++index) *unfinished[index] = std::move(found[index][0]);
    return true;
  }

  // Leaves the mean of the folds' chosen models in the state, and gives the mean of their settings.
  SearchOptions choose_model() {
    const std::vector<GridPoint> points = choices();
    const auto n_folds = static_cast<double>(folds_.size());
    SearchOptions chosen = options_;
    double C_sum = 0;
    double ratio_sum = 0;
    for (std::int64_t fold = 0; fold < folds_.size(); ++fold) {
      const GridPoint point = points[fold];
      const LinearState& model = trial(fold, point).model;
      for (std::size_t at = 0; at < model.coef.size(); ++at) state_.coef[at] += model.coef[at] / n_folds;
      for (std::int64_t at = 0; at < model.n_outputs(); ++at) state_.intercept[at] += model.intercept[at] / n_folds;
      state_.converged &= model.converged;
      state_.solver = model.solver;
      C_sum += Cs_[point.C];
      ratio_sum += ratios_[point.ratio];
    }
    chosen.C = options_.refit ? Cs_[points[0].C] : C_sum / n_folds;
    chosen.l1_ratio = options_.refit ? ratios_[points[0].ratio] : ratio_sum / n_folds;
    return chosen;
  }

  // Moves the trials into the state's findings.
  void record() {
    Vector& coefs = state_.findings["coefs_paths"];
    coefs.reserve(paths_.size() * Cs_.size() * (state_.coef.size() + state_.intercept.size()));
    for (std::deque<Trial>& path : paths_) {
      for (; !path.empty(); path.pop_front()) {
        const LinearState& model = path.front().model;
        state_.findings["scores"].push_back(path.front().fold_score.score);
        state_.findings["n_iter"].push_back(*std::max_element(model.n_iter.begin(), model.n_iter.end()));
        for (std::int64_t at = 0; at < model.n_outputs(); ++at) {
          coefs.insert(coefs.end(), model.coef_rows().row(at), model.coef_rows().row(at) + model.n_features);
          coefs.push_back(model.intercept[at]);
        }
      }
    }
    state_.findings["Cs"] = Cs_;
    state_.findings["l1_ratios"] = ratios_;
  }

 private:
  [[nodiscard]] const Trial& trial(std::int64_t fold, GridPoint point) const {
    return paths_[(fold * size_of(ratios_)) + point.ratio][point.C];
  }

  [[nodiscard]] FoldScore mean_score(GridPoint point) const {
    FoldScore sums;
    for (std::int64_t fold = 0; fold < folds_.size(); ++fold) {
      sums.score += trial(fold, point).fold_score.score;
      sums.log_loss += trial(fold, point).fold_score.log_loss;
    }
    const auto n_folds = static_cast<double>(folds_.size());
    return {sums.score / n_folds, sums.log_loss / n_folds};
  }

  template <class ScoreOf>
  [[nodiscard]] GridPoint best_point(const ScoreOf& score_of) const {
    GridPoint best;
    for (std::int64_t C = 0; C < size_of(Cs_); ++C) {
      for (std::int64_t ratio = 0; ratio < size_of(ratios_); ++ratio) {
        if (score_of({ratio, C}).beats(score_of(best))) best = {ratio, C};
      }
    }
    return best;
  }

  // For each fold: the best on average, or without a refit its own best.
  [[nodiscard]] std::vector<GridPoint> choices() const {
    std::vector<GridPoint> points(folds_.size(), best_point([&](GridPoint point) { return mean_score(point); }));
    for (std::int64_t fold = 0; !options_.refit && fold < folds_.size(); ++fold) {
      points[fold] = best_point([&](GridPoint point) { return trial(fold, point).fold_score; });
    }
    return points;
  }

  // Accuracy is flat while small features are held back, where the log loss still shows the way: its gains are then
  // tiny, but grow with each step.
  [[nodiscard]] bool gains_at_end(bool is_top) const {
    const std::int64_t end = is_top ? size_of(Cs_) - 1 : 0;
    const auto inside = [&](GridPoint point, std::int64_t steps) {
      return mean_score({point.ratio, is_top ? end - steps : steps});
    };
    const GridPoint best = best_point([&](GridPoint point) { return mean_score(point); });
    if (best.C == end && inside(best, 0).outscores(inside(best, 1))) return true;
    const GridPoint least = best_point([&](GridPoint point) { return FoldScore{0, mean_score(point).log_loss}; });
    const double gain = inside(least, 1).log_loss - inside(least, 0).log_loss;
    const double earlier_gain = inside(least, 2).log_loss - inside(least, 1).log_loss;
    return least.C == end && (gain > kMinGain || (earlier_gain > 0 && gain > 2 * earlier_gain));
  }

  // Of all paths' coefficients at one C.
  [[nodiscard]] double norm_at(std::int64_t C) const {
    double sum = 0;
    for (const std::deque<Trial>& path : paths_) sum += dot(path[C].model.coef, path[C].model.coef, run_);
    return std::sqrt(sum);
  }

  // Far from the features' scale no score moves. Below it the weights are 0, or grow in proportion to C; above it the
  // penalty does nothing.
  [[nodiscard]] bool misses_feature_scale(bool is_top) const {
    const std::int64_t last = size_of(Cs_) - 1;
    if (is_top) return norm_at(last) >= norm_at(last - 1) * (Cs_[last] / Cs_[last - 1]) / 2;
    return norm_at(0) > kIdleShrinkage * norm_at(1);
  }

  [[nodiscard]] LogisticRegressionOptions options_of(std::int64_t path, double C) const {
    LogisticRegressionOptions settings = static_cast<const LogisticRegressionOptions&>(options_);
    settings.l1_ratio = ratios_[path % size_of(ratios_)];
    settings.C = C;
    return settings;
  }

  std::vector<Trial> fit_segment(const PathSegment& segment, Effort effort, Run& run) const {
    const std::int64_t fold = segment.path / size_of(ratios_);
    const TestRows test(features_, rows_, folds_.test(fold));
    const LabeledRows train = training_rows(rows_, folds_.train(fold));
    const LogisticRegressionOptions settings = options_of(segment.path, segment.Cs[0]);
    std::vector<Trial> trials;
    for (LinearState& model : follow_path(features_, train, settings, segment.Cs, segment.start, effort, run)) {
      const TestScores found = test.score(model, options_.multi_class == "multinomial", run);
      const double score = choose("scoring", kIsAccuracy, options_.scoring) ? found.accuracy : -found.log_loss;
      const bool is_final = model.converged || effort != Effort::kBrief;
      trials.push_back({std::move(model), {score, found.log_loss}, is_final});
    }
    return trials;
  }

  // The segments are equally long.
  std::vector<std::vector<Trial>> fit_segments(const std::vector<PathSegment>& segments, Effort effort) {
    const std::int64_t count = size_of(segments);
    const auto length = static_cast<double>(segments[0].Cs.size());
    const double fit_bytes = sizeof(Trial) + (16.0 * static_cast<double>(state_.coef.size() + state_.intercept.size()));
    require_memory(fit_bytes * static_cast<double>(count) * length, "the coefficients of cv");
    std::vector<std::vector<Trial>> found(count);
    const auto fit = [&](std::int64_t index, Run& own) { found[index] = fit_segment(segments[index], effort, own); };
    const auto finish = [&](std::int64_t index) {
      double least = HUGE_VAL;
      for (const Trial& each : found[index]) least = std::min(least, each.fold_score.log_loss);
      log_pass({"search", static_cast<int>(index + 1), static_cast<int>(count), 0, least, {}}, state_.history, run_);
    };
    const double product_cost =
        static_cast<double>(DataMatrix(features_).stored()) * static_cast<double>(rows_.n_outputs());
    run_parallel_fits(count, kProductsPerFit * product_cost * length, run_, fit, finish);

    for (std::int64_t index = 0; extras_.scorer && index < count; ++index) {
      const PathSegment& segment = segments[index];
      for (std::size_t at = 0; at < segment.Cs.size(); ++at) {
        Trial& each = found[index][at];
        const auto model =
            LinearAccess::publish<LogisticRegression>(each.model, options_of(segment.path, segment.Cs[at]));
        each.fold_score.score = extras_.scorer(model, segment.path / size_of(ratios_));
      }
    }
    return found;
  }

  // Continues every path over these values, of which the bottom takes only one at a time.
  void add(const Vector& Cs, bool is_top) {
    std::vector<PathSegment> segments;
    for (const std::deque<Trial>& path : paths_) {
      const LinearState* start = path.empty() ? nullptr : &(is_top ? path.back() : path.front()).model;
      segments.push_back({size_of(segments), Cs, start});
    }
    std::vector<std::vector<Trial>> found = fit_segments(segments, Effort::kBrief);
    for (std::size_t index = 0; index < paths_.size(); ++index) {
      for (Trial& each : found[index]) {
        is_top ? paths_[index].push_back(std::move(each)) : paths_[index].push_front(std::move(each));
      }
    }
    Cs_.insert(is_top ? Cs_.end() : Cs_.begin(), Cs.begin(), Cs.end());
  }

  const FeatureMatrix& features_;
  const LabeledRows& rows_;
  const FoldWeights& folds_;
  const SearchOptions& options_;
  const LogisticRegressionCVExtras& extras_;
  LinearState& state_;
  Run& run_;
  Vector ratios_;
  Vector Cs_;
  std::vector<std::deque<Trial>> paths_;  // for each fold and ratio, a trial for each C
};

}  // namespace
}  // namespace logistic

void OptionFields<LogisticRegressionCVOptions>::check_resolved(const Options& options) {
  OptionFields<LogisticRegressionOptions>::check_resolved(options);
  logistic::check_search(options);
}

}  // namespace detail

LogisticSearch LogisticRegressionCV::search() const {
  const detail::LinearState& state = detail::LinearAccess::state(*this);
  return {state.finding("Cs"), state.finding("l1_ratios"), state.finding("scores"), state.finding("n_iter"),
          state.finding("coefs_paths")};
}

LogisticRegressionCV fit_logistic_regression_cv(const FeatureMatrix& features, Span<const std::int64_t> labels,
                                                const LogisticRegressionCVOptions& options, const RunContext& context,
                                                const LogisticRegressionCVExtras& extras) {
  namespace logistic = detail::logistic;
  logistic::check_search(options);
  if (extras.coef.rows() > 0 || !extras.intercept.empty()) {
    throw std::invalid_argument("cross-validation takes no starting coefficients");
  }
  detail::Run run(context);
  const FeatureMatrix checked = detail::check_local_rows(features, "X", run);
  detail::require_vectors(checked, 10);
  detail::check_not_vanishing(checked, run);
  const detail::LabeledRows rows = detail::checked_labels(labels, checked.rows(), extras, run);
  std::optional<logistic::StratifiedFolds> stratified;
  const std::vector<Fold> splits = extras.folds.empty() ? stratified.emplace(rows, options.cv).views() : extras.folds;
  const detail::FoldWeights folds(splits, options.cv, checked.rows(), rows.sample_weights.values);

  LogisticRegressionCVOptions settings = options;
  settings.multi_class = logistic::resolve_multi_class(options, rows.n_classes());
  detail::LinearState state(rows.n_outputs(), checked.cols(), run);
  state.classes = rows.classes;
  logistic::Search search(checked, rows, folds, settings, extras, state, run);
  search.try_grid();
  while (search.finish_best()) run.check_interrupt();
  LogisticRegressionCVOptions chosen = search.choose_model();
  search.record();
  if (options.refit) logistic::train(checked, rows, chosen, true, state, run);
  return detail::LinearAccess::publish<LogisticRegressionCV>(std::move(state), std::move(chosen));
}

}  // namespace parlearn
