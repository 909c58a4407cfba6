#include "linear/svm/dual_descent.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "core/feature_rows.hpp"
#include "core/prefetch.hpp"
#include "core/random.hpp"
#include "kernels/coordinate_api.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail::svm {
namespace {

constexpr std::int64_t kBytesAhead = 256;

template <class Real>
struct DenseRows {
  MatrixView<const Real> values;
  kernels::ShiftedColumnKernels<Real> kernels;

  [[nodiscard]] std::int64_t size(std::int64_t /*row*/) const { return values.cols(); }
  void prefetch(std::int64_t row) const { prefetch_bytes(values.row(row), kBytesAhead); }
  double dot(std::int64_t row, const double* weights) const {
    return kernels.dot(values.row(row), 0, weights, values.cols());
  }
  void add(std::int64_t row, double scale, double* weights) const {
    kernels.add(values.row(row), 0, scale, nullptr, weights, values.cols());
  }
};

template <class Index, class Real>
struct SparseRows {
  IndexSpan offsets;
  const Index* indices;
  const Real* values;

  [[nodiscard]] std::int64_t size(std::int64_t row) const { return offsets[row + 1] - offsets[row]; }
  void prefetch(std::int64_t row) const {
    prefetch_bytes(indices + offsets[row], kBytesAhead);
    prefetch_bytes(values + offsets[row], kBytesAhead);
  }
  double dot(std::int64_t row, const double* weights) const {
    const std::int64_t end = offsets[row + 1];
    std::int64_t at = offsets[row];
    double even = 0;
    double odd = 0;
    for (; at + 1 < end; at += 2) {
      even += values[at] * weights[indices[at]];
      odd += values[at + 1] * weights[indices[at + 1]];
    }
    return even + odd + (at < end ? values[at] * weights[indices[at]] : 0);
  }
  void add(std::int64_t row, double scale, double* weights) const {
    const std::int64_t end = offsets[row + 1];
    for (std::int64_t at = offsets[row]; at < end; ++at) weights[indices[at]] += scale * values[at];
  }
};

template <class Index, class Real>
SparseRows(IndexSpan, const Index*, const Real*) -> SparseRows<Index, Real>;

template <class Use>
void with_rows(const FeatureMatrix& features, const Use& use) {
  const kernels::CoordinateKernels& kernels = *kernels::active().coordinate;
  if (const auto* floats = std::get_if<MatrixView<const float>>(&features.view())) {
    return use(DenseRows<float>{*floats, kernels.floats});
  }
  if (const auto* doubles = std::get_if<MatrixView<const double>>(&features.view())) {
    return use(DenseRows<double>{*doubles, kernels.doubles});
  }
  const auto& sparse = std::get<SparseView>(features.view());
  const auto with_indices = [&](const auto* indices) {
    if (sparse.values.holds_floats()) return use(SparseRows{sparse.offsets, indices, sparse.values.floats()});
    use(SparseRows{sparse.offsets, indices, sparse.values.doubles()});
  };
  sparse.indices.int32s() != nullptr ? with_indices(sparse.indices.int32s()) : with_indices(sparse.indices.int64s());
}

class Descent {
 public:
  Descent(const MarginProblem& problem, const Vector& squares, Solution& solution, Run& run)
      : problem_(problem), squares_(squares), solution_(solution), run_(run), scores_(problem.n_rows()) {}

  // Finds the gap, and takes up again every row that is not rightly at a bound.
  void measure() {
    const Vector& duals = solution_.duals;
    if (solution_.n_iter > 0) problem_.score(solution_.weights, scores_, run_);
    const auto [loss, gap] = sum_pairs(problem_.n_rows(), run_, [&](std::int64_t row) {
      return std::array<double, 2>{problem_.loss_of(row, scores_[row]),
                                   slack_of(problem_, row, scores_[row], duals[row])};
    });
    solution_.objective = loss + (dot_elements(solution_.weights, solution_.weights, run_) / 2);
    solution_.gap = std::max(0.0, gap);
    in_play_.clear();
    for (std::int32_t row = 0; row < problem_.n_rows(); ++row) {
      if (problem_.cost(row) > 0 && !is_held(row, slope_of(row, scores_[row]), violation_)) in_play_.push_back(row);
    }
  }

  // Gives the sum of the rows' slacks as it met them, which estimates the gap.
  template <class Rows>
  double pass(const Rows& rows, Random random) {
    constexpr std::int64_t kPollInterval = 1 << 18;
    random.shuffle(in_play_);
    double* const weights = solution_.weights.data();
    double& last_weight = solution_.weights.back();
    const double constant = problem_.constant;
    const double threshold = std::exchange(violation_, 0);
    double slack = 0;
    std::size_t kept = 0;
    for (std::size_t at = 0; at < in_play_.size(); ++at) {
      const std::int32_t row = in_play_[at];
      rows.prefetch(in_play_[std::min(at + 1, in_play_.size() - 1)]);
      work_ += 1 + rows.size(row);
      if (work_ > next_poll_) {
        run_.check_interrupt();
        next_poll_ = work_ + kPollInterval;
      }
      const double score = rows.dot(row, weights) + (constant * last_weight);
      const double slope = slope_of(row, score);
      if (is_held(row, slope, threshold)) continue;
      in_play_[kept++] = row;
      double& dual = solution_.duals[row];
      // With no curvature the slope is 1, and the step ends at the bound.
      const double curvature = squares_[row] + (constant * constant) + own_curvature(row);
      const double step = curvature > 0 ? slope / curvature : slope * ceiling(row);
      const double moved = problem_.label(row) * std::clamp(std::abs(dual) + step, 0.0, ceiling(row));
      if (moved == dual) continue;
      violation_ = std::max(violation_, std::abs(slope));
      slack += slack_of(problem_, row, score, dual);
      rows.add(row, moved - dual, weights);
      last_weight += (moved - dual) * constant;
      dual = moved;
    }
    in_play_.resize(kept);
    return slack;
  }

  [[nodiscard]] double full_passes() const {
    return static_cast<double>(work_) / static_cast<double>(problem_.rows.stored() + problem_.n_rows());
  }

 private:
  [[nodiscard]] bool is_hinge() const { return problem_.loss == MarginLoss::kHinge; }
  [[nodiscard]] double own_curvature(std::int64_t row) const { return is_hinge() ? 0 : 0.5 / problem_.cost(row); }
  [[nodiscard]] double ceiling(std::int64_t row) const {
    return is_hinge() ? problem_.cost(row) : std::numeric_limits<double>::infinity();
  }
  // Of D, along |a_i|.
  [[nodiscard]] double slope_of(std::int64_t row, double score) const {
    return 1 - (problem_.label(row) * score) - (own_curvature(row) * std::abs(solution_.duals[row]));
  }
  // Is the variable pressed against a bound by more than the others are likely to undo?
  [[nodiscard]] bool is_held(std::int64_t row, double slope, double threshold) const {
    const double size = std::abs(solution_.duals[row]);
    const double margin = std::min(threshold, 1.0) / 4;
    return (size == 0 && slope < -margin) || (size == ceiling(row) && slope > margin);
  }

  const MarginProblem& problem_;
  const Vector& squares_;
  Solution& solution_;
  Run& run_;
  Vector scores_;
  std::vector<std::int32_t> in_play_;
  double violation_ = 1;  // the steepest slope that moved a variable in the last pass
  std::int64_t work_ = 0;
  std::int64_t next_poll_ = 0;
};

}  // namespace

Vector row_squares(const FeatureMatrix& features, Run& run) {
  Vector squares(features.rows());
  run.for_ranges(features.rows(), feature_grain(features, 2),
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   RowReader reader(features);
                   for (std::int64_t row = begin; row < end; ++row) {
                     double sum = 0;
                     reader.for_each(row, [&](std::int64_t /*col*/, double value) { sum += value * value; });
                     squares[row] = sum;
                   }
                 });
  return squares;
}

void descend_dual(const MarginProblem& problem, const Vector& squares, const Goal& goal, double most_work,
                  std::uint64_t seed, Solution& solution, Run& run) {
  constexpr double kFallPerRound = 0.01;
  constexpr int kMostPassesPerRound = 30;
  Descent descent(problem, squares, solution, run);
  const auto may_go_on = [&] { return solution.n_iter < goal.max_iter && descent.full_passes() < most_work; };
  descent.measure();
  while (!goal.is_met(solution) && may_go_on()) {
    const double enough = std::max(kFallPerRound * solution.gap, goal.relative_gap * solution.objective);
    for (int pass = 0; pass < kMostPassesPerRound && may_go_on(); ++pass) {
      double slack = 0;
      const Random random(seed, Stream::kDuals, solution.n_iter++);
      with_rows(problem.rows.features(), [&](const auto& rows) { slack = descent.pass(rows, random); });
      if (slack <= enough) break;
    }
    descent.measure();
    goal.on_progress(solution);
  }
}

}  // namespace parlearn::detail::svm
