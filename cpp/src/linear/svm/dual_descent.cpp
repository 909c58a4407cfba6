#include "linear/svm/dual_descent.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "linear/svm/lane_weights.hpp"
#include "support/random.hpp"

namespace parlearn::detail::svm {
namespace {

// The constant feature ties every row to every other, and shortens all their steps. So the intercept's weight follows
// only this share of each change at once, and the rest over the next passes, as in the method of multipliers.
double intercept_share(const MarginProblem& problem, const Vector& squares) {
  constexpr double kPartOfRow = 0.1;
  const double mean = std::accumulate(squares.begin(), squares.end(), 0.0) / static_cast<double>(squares.size());
  const double square = problem.constant * problem.constant;
  return kPartOfRow * mean < square ? std::max(0.1, kPartOfRow * mean / square) : 1;
}

// One binary problem's descent. Each round of passes is followed by a pass over all rows without updates, which gives
// the exact gap and restores the rows that were wrongly shrunk.
class Lane {
 public:
  Lane(Task& task, double max_full_passes, double intercept_share)
      : problem_(task.problem),
        goal_(task.goal),
        solution_(task.solution),
        is_hinge_(problem_.loss == MarginLoss::kHinge),
        intercept_share_(intercept_share),
        work_left_(max_full_passes * static_cast<double>(problem_.rows.stored() + problem_.n_rows())),
        is_active_(problem_.n_rows()) {
    for (std::int64_t row = 0; row < problem_.n_rows(); ++row) measure(row, 0);
    start_round();
  }

  [[nodiscard]] bool is_done() const { return phase_ == Phase::kDone; }
  [[nodiscard]] bool wants(std::int64_t row) const {
    return phase_ == Phase::kMeasuring || (phase_ == Phase::kDescending && is_active_[row] != 0);
  }

  // Takes the score of a row that it wants, less the intercept, and gives the change in its dual variable.
  double visit(std::int64_t row, double score, double square, std::int64_t row_size) {
    constexpr double kOverRelaxation = 1.2;  // it speeds the slowest modes of a smooth dual
    const double constant = problem_.constant;
    score += constant * solution_.weights.back();
    if (phase_ == Phase::kMeasuring) {
      measure(row, score);
      return 0;
    }
    work_left_ -= static_cast<double>(1 + row_size);
    const double slope = slope_of(row, score);
    if (can_shrink(row, slope)) is_active_[row] = 0;
    double& dual = solution_.duals[row];
    // With no curvature the slope is 1, and the step ends at the bound.
    const double curvature = square + (intercept_share_ * constant * constant) + own_curvature(row);
    const double step =
        curvature > 0 ? (is_hinge_ ? 1 : kOverRelaxation) * slope / curvature : slope * upper_bound(row);
    const double moved = problem_.label(row) * std::clamp(std::abs(dual) + step, 0.0, upper_bound(row));
    if (moved == dual) return 0;
    max_violation_ = std::max(max_violation_, std::abs(slope));
    gap_terms_ += gap_term(problem_, row, score, dual);
    const double change = moved - std::exchange(dual, moved);
    intercept_goal_ += change * constant;
    solution_.weights.back() += intercept_share_ * change * constant;
    return change;
  }

  void end_pass() {
    constexpr int kMaxPassesPerRound = 30;
    if (phase_ == Phase::kMeasuring) {
      start_round();
      goal_.on_progress(solution_);
    } else if (phase_ == Phase::kDescending) {
      ++solution_.n_iter;
      threshold_ = std::min(std::exchange(max_violation_, 0), 1.0) / 4;
      // The gap terms summed during a pass estimate the gap.
      const bool has_fallen = std::exchange(gap_terms_, 0) <= round_target_;
      if (has_fallen || ++passes_in_round_ == kMaxPassesPerRound || !has_budget()) phase_ = Phase::kMeasuring;
      if (phase_ == Phase::kDescending) solution_.weights.back() += intercept_share_ * intercept_lag();
    }
  }

 private:
  enum class Phase : std::uint8_t { kDescending, kMeasuring, kDone };

  // But for the intercept's lag, |w|^2 is the sum of dual * score.
  void measure(std::int64_t row, double score) {
    const double dual = solution_.duals[row];
    objective_ += problem_.loss_of(row, score) + (dual * score / 2);
    gap_terms_ += gap_term(problem_, row, score, dual);
    is_active_[row] = problem_.cost(row) > 0 && !can_shrink(row, slope_of(row, score)) ? 1 : 0;
  }

  void start_round() {
    constexpr double kFallPerRound = 0.01;
    const double lag = intercept_lag();
    solution_.objective = std::exchange(objective_, 0) - (solution_.weights.back() * lag / 2);
    solution_.gap = std::max(0.0, std::exchange(gap_terms_, 0)) + (lag * lag / 2);
    round_target_ = std::max(kFallPerRound * solution_.gap, goal_.relative_gap * solution_.objective);
    passes_in_round_ = 0;
    phase_ = !goal_.is_met(solution_) && has_budget() ? Phase::kDescending : Phase::kDone;
    if (!is_done()) solution_.weights.back() += intercept_share_ * lag;
  }

  [[nodiscard]] double intercept_lag() const { return intercept_goal_ - solution_.weights.back(); }
  [[nodiscard]] bool has_budget() const { return solution_.n_iter < goal_.max_iter && work_left_ > 0; }
  [[nodiscard]] double own_curvature(std::int64_t row) const { return is_hinge_ ? 0 : 0.5 / problem_.cost(row); }
  [[nodiscard]] double upper_bound(std::int64_t row) const {
    return is_hinge_ ? problem_.cost(row) : std::numeric_limits<double>::infinity();
  }
  // Of D, along |a_i|.
  [[nodiscard]] double slope_of(std::int64_t row, double score) const {
    return 1 - (problem_.label(row) * score) - (own_curvature(row) * std::abs(solution_.duals[row]));
  }
  // The shrinking test: is the variable at a bound, with a gradient that points outward by more than the threshold?
  [[nodiscard]] bool can_shrink(std::int64_t row, double slope) const {
    const double size = std::abs(solution_.duals[row]);
    return (size == 0 && slope < -threshold_) || (size == upper_bound(row) && slope > threshold_);
  }

  const MarginProblem& problem_;
  const Goal& goal_;
  Solution& solution_;
  bool is_hinge_;
  double intercept_share_;
  double intercept_goal_ = 0;  // the last entry of X'a
  double work_left_;
  std::vector<std::uint8_t> is_active_;
  Phase phase_ = Phase::kMeasuring;
  int passes_in_round_ = 0;
  double round_target_ = 0;  // the estimated gap that ends the round
  double threshold_ = 0.25;
  // Over the pass so far.
  double max_violation_ = 0;
  double gap_terms_ = 0;
  double objective_ = 0;
};

void run_pass(const std::vector<std::int32_t>& rows, const Vector& squares, std::vector<Lane>& lanes,
              LaneWeights& weights, Run& run) {
  constexpr std::int64_t kPollInterval = 1 << 17;
  std::int64_t work = 0;
  LaneValues scores{};
  LaneValues changes{};
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::int32_t row = rows[at];
    const std::int64_t size = weights.row_size(row);
    weights.prefetch(rows[std::min(at + 1, rows.size() - 1)]);
    weights.score(row, scores);
    bool has_changed = false;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      changes[lane] = lanes[lane].wants(row) ? lanes[lane].visit(row, scores[lane], squares[row], size) : 0;
      has_changed = has_changed || changes[lane] != 0;
    }
    if (has_changed) weights.add(row, changes);
    work += 1 + size;
    if (work < kPollInterval) continue;
    run.check_interrupt();
    work = 0;
  }
  for (Lane& lane : lanes) lane.end_pass();
  run.check_interrupt();
}

}  // namespace

void descend_dual(std::vector<Task>& tasks, const Vector& squares, double max_full_passes, std::uint64_t seed,
                  Run& run) {
  const FeatureMatrix& features = tasks.front().problem.rows.features();
  const auto n_lanes = static_cast<std::int64_t>(tasks.size());
  LaneWeights weights(features, n_lanes);
  std::vector<Lane> lanes;
  lanes.reserve(n_lanes);
  const double share = intercept_share(tasks.front().problem, squares);
  for (Task& task : tasks) lanes.emplace_back(task, max_full_passes, share);
  const auto is_done = [](const Lane& lane) { return lane.is_done(); };
  for (std::uint64_t pass = 0; !std::all_of(lanes.begin(), lanes.end(), is_done); ++pass) {
    std::vector<std::int32_t> rows =
        Random(seed, Stream::kDuals, pass).permutation(static_cast<std::int32_t>(features.rows()));
    const auto is_idle = [&](std::int32_t row) {
      return std::none_of(lanes.begin(), lanes.end(), [&](const Lane& lane) { return lane.wants(row); });
    };
    rows.erase(std::remove_if(rows.begin(), rows.end(), is_idle), rows.end());
    run_pass(rows, squares, lanes, weights, run);
  }
  for_elements(features.cols(), run, [&](std::int64_t col) {
    for (std::int64_t lane = 0; lane < n_lanes; ++lane) tasks[lane].solution.weights[col] = weights.at(col, lane);
  });
}

}  // namespace parlearn::detail::svm
