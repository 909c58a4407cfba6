#include "linear/lasso/descent.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

namespace parlearn::detail {
namespace {

// Points with equal gaps differ in objective, so a solve must reach `needed` times tol, and continues to `wanted` times
// tol while that is cheap. No fit of the constants in this file is recorded.
struct ToleranceFactors {
  double needed;
  double wanted;
};
constexpr ToleranceFactors kToleranceFactors{0.1, 1e-2};
constexpr ToleranceFactors kToleranceFactorsIfSmall{1e-3, 1e-4};
constexpr double kSmallSweep = 1e5;  // values read

// A start whose term has a sum of squares this many times the targets' would lose them to rounding, or overflow.
constexpr double kMaxStartRatio = 1e20;

constexpr double kIncompleteGain = 0.2;     // a set that lacks some violators is solved only to this share of the error
constexpr double kScreeningFraction = 0.9;  // of l1: such a feature may well enter before the set is solved
constexpr std::size_t kMinNewFeatures = 100;
constexpr double kDenseProductSpeed = 8;  // products in a tile, for each value streamed
constexpr double kGramSpeed = 2;          // values of a Gram matrix, for each sparse value

// Exact for a constant column.
double weighted_mean(const Design& design, MatrixView<const double> values) {
  std::int64_t first = 0;
  while (design.weight(first) == 0) ++first;
  double total = 0;
  for (std::int64_t row = 0; row < values.rows(); ++row)
    total += design.weight(row) * (values(row, 0) - values(first, 0));
  return values(first, 0) + (total / design.total_weight());
}

}  // namespace

Descent::Descent(const Design& design, MatrixView<const double> targets, Span<const double> start, Run& run)
    : design_(design),
      space_(design.whole_gram() != nullptr ? static_cast<const ColumnSpace&>(*design.whole_gram()) : design),
      run_(run),
      target_mean_(design.has_intercept() ? weighted_mean(design, targets) : 0),
      target_image_(design.length()),
      correlations_(design.cols()),
      coef_(design.cols()),
      gram_(design.cols()),
      factor_(design.cols()) {
  for (std::int64_t row = 0; row < design.rows(); ++row) {
    const double target = targets(row, 0) - target_mean_;
    target_image_[row] = design.weight(row) * target;
    squares_.targets += target_image_[row] * target;
    if (design.has_intercept()) target_image_.back() += target_image_[row];
  }
  if (design.whole_gram() != nullptr) {
    design.correlate_all(target_image_.data(), correlations_.data(), run);
    target_image_ = std::vector<double>(correlations_);
  }
  for (std::int32_t feature = 0; feature < start.size(); ++feature) {
    const double term = start[feature] * design.norm(feature) * start[feature];
    if (term == 0 || term > kMaxStartRatio * squares_.targets) continue;
    coef_[feature] = start[feature];
    support_.push_back(feature);
  }
  if (design.whole_gram() == nullptr) design.store().fetch(support_, run);
  refresh();
}

DescentOutcome Descent::solve(const ElasticPenalty& penalty, const DescentLimits& limits,
                              const std::function<void(const DescentOutcome&)>& on_round) {
  const auto is_forbidden = [&](std::int32_t feature) { return penalty.positive && coef_[feature] < 0; };
  if (std::any_of(support_.begin(), support_.end(), is_forbidden)) {
    support_.erase(std::remove_if(support_.begin(), support_.end(), is_forbidden), support_.end());
    for (double& coef : coef_) coef = std::max(coef, 0.0);
    refresh();
  }
  std::optional<Random> random;
  if (limits.shuffle_seed) random.emplace(*limits.shuffle_seed, Stream::kCoordinates, n_solves_);
  const double allowed = limits.tol * squares_.targets;
  solve_work_ = 0;
  DescentOutcome outcome;
  for (;;) {
    const Screening found = screen(penalty);
    const double error = found.optimality.error();
    outcome = {outcome.sweeps, objective(penalty), found.optimality.gap(), error <= allowed};
    const bool has_begun = outcome.sweeps > 0;
    if (has_begun && on_round) on_round(outcome);
    const double sweep = static_cast<double>(found.features.size()) * static_cast<double>(space_.length());
    const ToleranceFactors factors = sweep < kSmallSweep ? kToleranceFactorsIfSmall : kToleranceFactors;
    const double needed = factors.needed * allowed;
    const double wanted = factors.wanted * allowed;
    if (error <= (has_begun || n_solves_ == 0 ? needed : wanted) || outcome.sweeps >= limits.max_sweeps) break;
    const double rough = found.is_complete ? 0 : kIncompleteGain * error;
    const WorkingSet::Goal goal{std::max(needed, rough), std::max(wanted, rough), limits.max_sweeps - outcome.sweeps,
                                std::numeric_limits<double>::infinity()};
    outcome.sweeps += solve_on(found.features, penalty, goal, !has_begun && n_solves_ > 0, random ? &*random : nullptr);
    refresh();
  }
  ++n_solves_;
  return outcome;
}

double Descent::max_correlation(bool positive) const {
  const ElasticPenalty penalty{0, 0, positive};
  double largest = 0;
  for (const double correlation : correlations_) largest = std::max(largest, penalty.feasible_correlation(correlation));
  return largest;
}

double Descent::largest_gain(bool positive, double cap) const {
  const ElasticPenalty penalty{0, 0, positive};
  double largest = 0;
  for (std::int64_t feature = 0; feature < design_.cols(); ++feature) {
    const double magnitude = std::min(penalty.feasible_correlation(correlations_[feature]), cap);
    if (magnitude > 0 && design_.norm(feature) > 0)
      largest = std::max(largest, magnitude / design_.norm(feature) * magnitude);
  }
  return largest;
}

double Descent::intercept() const {
  double intercept = target_mean_;
  for (const std::int32_t feature : support_) intercept -= design_.mean(feature) * coef_[feature];
  return intercept;
}

CoordinateList Descent::coordinates_in(const ColumnSpace& space, const std::vector<std::int32_t>& features) const {
  CoordinateList columns;
  columns.reserve(features.size());
  for (const std::int32_t feature : features) {
    columns.push_back({feature, space.place(feature), design_.norm(feature), coef_[feature], correlations_[feature]});
  }
  return columns;
}

Descent::Screening Descent::screen(const ElasticPenalty& penalty) const {
  Screening found{Optimality(penalty, squares_), support_, true};
  for (const std::int32_t feature : support_) {
    found.optimality.add(coef_[feature], correlations_[feature], design_.norm(feature));
  }
  std::vector<std::pair<double, std::int32_t>> candidates;  // each one's distance from violating, and its feature
  const double near = kScreeningFraction * penalty.l1;
  for (std::int32_t feature = 0, n_features = static_cast<std::int32_t>(coef_.size()); feature < n_features;
       ++feature) {
    const double magnitude = penalty.feasible_correlation(correlations_[feature]);
    if (magnitude < near || coef_[feature] != 0 || design_.norm(feature) == 0) continue;
    found.optimality.add(0, correlations_[feature], design_.norm(feature));
    candidates.emplace_back((penalty.l1 - magnitude) / std::sqrt(design_.norm(feature) + penalty.l2), feature);
  }
  const std::size_t room = std::max(kMinNewFeatures, (was_saturated_ ? 3 : 1) * support_.size());
  if (penalty.is_nonsmooth() && candidates.size() > room) {
    std::nth_element(candidates.begin(), candidates.begin() + static_cast<std::ptrdiff_t>(room), candidates.end());
    found.is_complete = candidates[room].first >= 0;
    candidates.resize(room);
  }
  for (const auto& candidate : candidates) found.features.push_back(candidate.second);
  std::sort(found.features.begin(), found.features.end());
  return found;
}

double Descent::objective(const ElasticPenalty& penalty) const {
  double total = squares_.residuals / 2;
  for (const std::int32_t feature : support_) {
    const double size = std::abs(coef_[feature]);
    total += size * (penalty.l1 + (penalty.l2 * size / 2));
  }
  return total;
}

// From the coefficients alone, so that rounding does not pile up along a path.
void Descent::refresh() {
  CoordinateList columns = coordinates_in(space_, support_);
  for (Coordinate& column : columns) column.step = column.coef;
  image_.resize(space_.length());
  space_.combine(columns, image_.data(), run_);
  for (std::size_t i = 0; i < image_.size(); ++i) image_[i] = target_image_[i] - image_[i];
  if (design_.whole_gram() != nullptr) {
    correlations_ = image_;
    const double explained =
        space_.squared_norm(columns, target_image_.data()) + space_.squared_norm(columns, image_.data());
    squares_.residuals = std::max(0.0, squares_.targets - explained);
  } else {
    design_.correlate_all(image_.data(), correlations_.data(), run_);
    squares_.residuals = design_.squared_norm({}, image_.data());
  }
}

// Extends gram_ to these features once the work done on residuals has matched the cost of doing so (the ski-rental
// rule). Otherwise limits the goal's passes to those left before that break-even point.
bool Descent::try_extend_gram(const std::vector<std::int32_t>& features, double stored, WorkingSet::Goal& goal) {
  const auto size = static_cast<std::int64_t>(features.size());
  if (size > design_.gram_limit()) return false;
  std::vector<std::int32_t> missing;
  std::copy_if(features.begin(), features.end(), std::back_inserter(missing),
               [&](std::int32_t feature) { return !gram_.holds(feature); });
  if (gram_.length() + static_cast<std::int64_t>(missing.size()) > std::min(2 * size, design_.gram_limit())) {
    gram_.clear();
    missing = features;
  }
  const bool is_sparse = design_.store().matrix().is_sparse();
  const auto side = static_cast<double>(size);
  const auto n_missing = static_cast<double>(missing.size());
  const double gram_cost = n_missing * (1 - (n_missing / side / 2)) * stored / (is_sparse ? 1 : kDenseProductSpeed);
  // A Gram matrix that is slower to sweep is worth having only for its factor, on a problem that has proved hard.
  const bool is_faster = side * side <= kGramSpeed * stored;
  const double shortfall =
      is_faster ? gram_cost - work_credit_ : gram_cost + (side * side * side / 6 / kGramSpeed) - solve_work_;
  if (shortfall > 0) {
    goal.max_passes = shortfall / stored;
    return false;
  }
  work_credit_ -= std::min(gram_cost, work_credit_);
  design_.extend(gram_, missing, run_);
  return true;
}

int Descent::solve_on(const std::vector<std::int32_t>& features, const ElasticPenalty& penalty, WorkingSet::Goal goal,
                      bool extrapolates, Random* random) {
  const GramSpace* gram = design_.whole_gram();
  std::vector<double> image = image_;
  double stored = 0;
  if (gram == nullptr) {
    design_.store().fetch(features, run_);
    stored = stored_in(coordinates_in(design_, features));
    if (try_extend_gram(features, stored, goal)) {
      gram = &gram_;
      image.clear();
      for (const std::int32_t feature : gram_.members()) image.push_back(correlations_[feature]);
    }
  }
  const ColumnSpace& space = gram != nullptr ? *gram : space_;
  CoordinateList columns = coordinates_in(space, features);
  if (extrapolates) {  // the path is linear in l1 while the signs hold
    earlier_coef_.resize(coef_.size());
    for (Coordinate& column : columns) column.step = column.coef != 0 ? column.coef - earlier_coef_[column.feature] : 0;
    earlier_coef_ = coef_;
  }
  WorkingSet set(space, std::move(columns), std::move(image), penalty, squares_, run_);
  if (gram != nullptr) set.allow_factor(factor_, *gram);
  if (extrapolates) set.extrapolate();
  const int sweeps = set.solve(goal, random);
  work_credit_ += set.passes() * stored;
  solve_work_ += set.passes() * stored;

  for (const Coordinate& column : set.coordinates()) coef_[column.feature] = column.coef;
  support_.clear();
  std::copy_if(features.begin(), features.end(), std::back_inserter(support_),
               [&](std::int32_t feature) { return coef_[feature] != 0; });
  was_saturated_ = n_solves_ == 0 && 4 * support_.size() > 3 * features.size();
  return sweeps;
}

}  // namespace parlearn::detail
