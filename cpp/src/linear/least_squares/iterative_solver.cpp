// Conjugate gradients on (X'S^2 X + alpha) w = X'S^2 y, with one pass over the data for all targets.
#include <algorithm>
#include <array>
#include <limits>

#include "core/partial_sums.hpp"
#include "core/pass_log.hpp"
#include "linear/least_squares/problem.hpp"

namespace parlearn::detail::least_squares {
namespace {

using Values = std::vector<double>;  // one for each target

// A row for each feature, and a column for each target, as the data's products read it without a copy.
class Block : public MatrixView<double> {
 public:
  Block(std::int64_t rows, std::int64_t cols) {
    const std::int64_t stride = cols == 1 ? 1 : (cols + 7) / 8 * 8;
    require_memory(8.0 * static_cast<double>(rows) * static_cast<double>(stride), "conjugate gradients");
    storage_ = Buffer<double>(rows * stride);
    MatrixView::operator=({storage_.data(), rows, cols, stride});
  }

 private:
  Buffer<double> storage_;
};

// Scaling every column would lead the iterates out of the rows' span, and so away from the shortest solution. So only
// columns in other units than the rest are scaled. No indicator is: it has between 1 and rows() ones.
std::vector<double> outlier_scales(const Problem& problem, double alpha) {
  std::vector<double> sizes;
  std::copy_if(problem.squares.begin(), problem.squares.end(), std::back_inserter(sizes),
               [](double x) { return x > 0; });
  const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>(sizes.size() / 2);
  std::nth_element(sizes.begin(), middle, sizes.end());
  const double limit = std::max(1e4, static_cast<double>(problem.rows()));
  std::vector<double> scales(problem.cols());
  for (std::int64_t col = 0; col < problem.cols(); ++col) {
    if (problem.squares[col] == 0) continue;
    const double ratio = (*middle + alpha) / (problem.squares[col] + alpha);
    // Wide data is fitted without its tiny columns, and the shortest solution hardly uses them.
    const bool is_tiny = ratio > 1e4 * limit && !problem.is_wide();
    scales[col] = is_tiny || ratio * limit < 1 ? ratio : 1;
  }
  return scales;
}

// A penalty makes the solution unique, so every column may be scaled (Jacobi's preconditioner). That saves most steps
// where columns differ in frequency, as words and levels do, unless the data is wide. But only the penalty then removes
// the iterates' part outside the rows' span, so it must show above the gradient's rounding.
bool suits_jacobi(const Problem& problem, double alpha) {
  const auto n_varying = std::count_if(problem.squares.begin(), problem.squares.end(), [](double x) { return x > 0; });
  const double largest = *std::max_element(problem.squares.begin(), problem.squares.end());
  return 2 * problem.rows() >= n_varying && alpha * std::min(problem.tol, 1e-4) > 1e-12 * largest;
}

// Scaling the columns that the penalty dominates would scatter the many eigenvalues that are close to it.
std::vector<double> jacobi_scales(const Problem& problem, double alpha) {
  constexpr double kPenaltyEmphasis = 10;  // as good as any, on generated text and one-hot data
  std::vector<double> scales = problem.squares;
  for (double& scale : scales) scale = scale > 0 ? 1 / (scale + (kPenaltyEmphasis * alpha)) : 0;
  return scales;
}

class Solver {
 public:
  Solver(const Problem& problem, const TargetGroup& group, LinearState& state, Run& run)
      : problem_(problem),
        group_(group),
        state_(state),
        run_(run),
        count_(group.size()),
        max_iter_(
            problem.max_iter.value_or(static_cast<int>(std::clamp<std::int64_t>(10 * problem.cols(), 1000, 1 << 30)))),
        parts_(4 * count_, problem.cols(), [&](std::int64_t) { return 8.0 * static_cast<double>(count_); }),
        inverse_diagonal_(problem.cols()),
        coef_(problem.cols(), count_),
        descent_(problem.cols(), count_),
        direction_(problem.cols(), count_),
        image_(problem.cols(), count_) {
    for (std::int64_t col = 0; col < problem.cols(); ++col) {
      inverse_diagonal_[col] = problem.squares[col] > 0 ? 1 / (problem.squares[col] + group.alpha) : 0;
    }
    objective_ = problem.descent(group, as_input(coef_), descent_, run);
  }

  void solve_free() {
    bounds_error_ = suits_jacobi(problem_, group_.alpha);
    scales_ = (bounds_error_ ? jacobi_scales : outlier_scales)(problem_, group_.alpha);
    state_.converged &= iterate(coef_, squared_tolerance(), true);
    publish();
  }

  // Projected Newton steps (Bertsekas, 1982), for one target.
  void solve_nonnegative() {
    const double goal = squared_tolerance() * projected_size();
    Block step(problem_.cols(), 1);
    bool falls = true;
    while (falls && projected_size() > goal && n_iter_ < max_iter_) {
      scales_ = inverse_diagonal_;
      for (std::int64_t col = 0; col < problem_.cols(); ++col) {
        const bool is_bound = coef_(col, 0) + (descent_(col, 0) * inverse_diagonal_[col]) <= 0;
        step(col, 0) = is_bound ? -coef_(col, 0) : 0;
        if (is_bound) scales_[col] = 0;
      }
      iterate(step, 1e-2, false);
      falls = search(step);
      log();
    }
    // An objective that rounding keeps from falling is as low as it can be found.
    state_.converged &= !falls || projected_size() <= goal;
    publish();
  }

 private:
  // Below 1e-12, the iteration would be driven by rounding error.
  [[nodiscard]] double squared_tolerance() const { return std::pow(std::max(problem_.tol / 10, 1e-12), 2); }

  // Calls add(feature, count of targets, sums) for each feature, with four sums for each target.
  template <class Add>
  Values add_up(const Add& add) const {
    Values totals(4 * count_);
    const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
      if (count_ > 1) {
        for (std::int64_t col = begin; col < end; ++col) add(col, count_, sums);
        return 0.0;
      }
      std::array<double, 4> own{};  // which can stay in registers
      for (std::int64_t col = begin; col < end; ++col) add(col, std::integral_constant<std::int64_t, 1>(), own.data());
      std::copy(own.begin(), own.end(), sums);
      return 0.0;
    };
    parts_.add_up(add_part, totals.data(), run_);
    return totals;
  }

  // Moves along the directions, and gives the gradients' squares: preconditioned, plain, and in each column's units.
  // The last sum is the square of what was moved.
  Values advance(MatrixView<double> moved, const Values& steps) const {
    return add_up([&](std::int64_t col, auto count, double* sums) {
      const double is_free = scales_[col] != 0 ? 1 : 0;  // a branch would be mispredicted on empty columns
      for (std::int64_t at = 0; at < count; ++at) {
        const double step = is_free * steps[at];
        const double direction = direction_(col, at);
        const double place = moved(col, at) += step * direction;
        const double descent = descent_(col, at) -= step * (image_(col, at) + (group_.alpha * direction));
        const double square = is_free * descent * descent;
        sums[at] += scales_[col] * square;
        sums[count + at] += square;
        sums[(2 * count) + at] += inverse_diagonal_[col] * square;
        sums[(3 * count) + at] += place * place;
      }
    });
  }

  // Turns the directions, multiplies them by X'S^2 X, and gives the curvature along each.
  Values turn(const Values& kept) const {
    run_.for_ranges(problem_.cols(), grain_for(count_), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      const auto turn_one = [&](std::int64_t col, std::int64_t at) {
        direction_(col, at) = (scales_[col] * descent_(col, at)) + (kept[at] * direction_(col, at));
      };
      for (std::int64_t col = begin; count_ == 1 && col < end; ++col) turn_one(col, 0);
      for (std::int64_t col = begin; count_ > 1 && col < end; ++col) {
        for (std::int64_t at = 0; at < count_; ++at) turn_one(col, at);
      }
    });
    problem_.multiply_by_gram(as_input(direction_), image_, run_);
    return add_up([&](std::int64_t col, auto count, double* sums) {
      for (std::int64_t at = 0; at < count; ++at) {
        sums[at] += direction_(col, at) * (image_(col, at) + (group_.alpha * direction_(col, at)));
      }
    });
  }

  // Moves the features whose scale is not 0, until the gradients' squares have fallen to `share`. False if cut short.
  bool iterate(MatrixView<double> moved, double share, bool is_final) {
    Values steps(count_);
    Values kept(count_);
    const Values first = advance(moved, steps);
    Values now = first;
    const auto is_open = [&](std::int64_t at) {
      const auto is_large = [&](std::int64_t which) { return now[which] > share * first[which]; };
      // The coefficients' error is at most |gradient| / alpha.
      const double allowed = std::pow(group_.alpha * problem_.tol, 2) * now[(3 * count_) + at];
      const bool may_be_far = bounds_error_ && now[count_ + at] > std::max(allowed, 1e-24 * first[count_ + at]);
      return is_large(count_ + at) || is_large((2 * count_) + at) || may_be_far;
    };
    for (;;) {
      bool any_open = false;
      for (std::int64_t at = 0; at < count_; ++at) any_open = any_open || is_open(at);
      if (!any_open || n_iter_ >= max_iter_) return !any_open;
      const Values curvatures = turn(kept);
      ++n_iter_;
      for (std::int64_t at = 0; at < count_; ++at) {
        steps[at] = is_open(at) && curvatures[at] > 0 ? now[at] / curvatures[at] : 0;
        if (is_open(at)) state_.n_iter[group_.targets[at]] = n_iter_;
        if (is_final) objective_ -= steps[at] * now[at];
      }
      const Values before = std::exchange(now, advance(moved, steps));
      for (std::int64_t at = 0; at < count_; ++at) kept[at] = steps[at] > 0 ? now[at] / before[at] : 0;
      is_final ? log() : run_.check_interrupt();
    }
  }

  // The square of the gradient's part that the bounds do not block, in each column's units.
  [[nodiscard]] double projected_size() const {
    return add_up([&](std::int64_t col, auto /*count*/, double* sums) {
      if (coef_(col, 0) > 0 || descent_(col, 0) > 0) sums[0] += inverse_diagonal_[col] * std::pow(descent_(col, 0), 2);
    })[0];
  }

  // Halves the step until its projection lowers the objective.
  bool search(const Block& step) {
    for (int halvings = 0; halvings < 40; ++halvings) {
      for (std::int64_t col = 0; col < problem_.cols(); ++col) {
        direction_(col, 0) = std::max(0.0, coef_(col, 0) + std::ldexp(step(col, 0), -halvings));
      }
      const double objective = problem_.descent(group_, as_input(direction_), descent_, run_);
      if (objective >= objective_) continue;
      objective_ = objective;
      std::copy_n(direction_.data(), problem_.cols(), coef_.data());
      return true;
    }
    return false;
  }

  void log() const { log_pass({"fit", n_iter_, max_iter_, 0, std::max(objective_, 0.0), {}}, state_.history, run_); }

  void publish() const {
    for (std::int64_t col = 0; col < problem_.cols(); ++col) {
      for (std::int64_t at = 0; at < count_; ++at) state_.coef_rows()(group_.targets[at], col) = coef_(col, at);
    }
  }

  const Problem& problem_;
  const TargetGroup& group_;
  LinearState& state_;
  Run& run_;
  std::int64_t count_;
  int max_iter_;
  PartialSums parts_;
  std::vector<double> inverse_diagonal_;
  std::vector<double> scales_;  // the preconditioner
  Block coef_;
  Block descent_;
  Block direction_;
  Block image_;
  bool bounds_error_ = false;
  double objective_ = 0;
  int n_iter_ = 0;
};

}  // namespace

void solve_by_conjugate_gradients(const Problem& problem, LinearState& state, Run& run) {
  state.solver = "sparse_cg";
  for (const TargetGroup& group : problem.groups) {
    if (!problem.positive) {
      Solver(problem, group, state, run).solve_free();
      continue;
    }
    for (const std::int64_t target : group.targets) {
      const TargetGroup alone{group.alpha, {target}};
      Solver(problem, alone, state, run).solve_nonnegative();
    }
  }
}

}  // namespace parlearn::detail::least_squares
