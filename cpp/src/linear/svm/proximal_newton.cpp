#include "linear/svm/proximal_newton.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/feature_rows.hpp"
#include "core/memory.hpp"
#include "core/sparse_rows.hpp"
#include "parlearn/lasso.hpp"

namespace parlearn::detail::svm {
namespace {

using Indices = std::vector<std::int32_t>;

// A copy of some rows and columns, stored as the data is. The columns ascend, and may end with the constant.
template <class Real>
class Submatrix {
 public:
  Submatrix(const MarginProblem& problem, const Indices& rows, const Indices& cols, Run& run)
      : n_rows_(static_cast<std::int64_t>(rows.size())), n_cols_(static_cast<std::int64_t>(cols.size())) {
    const FeatureMatrix& features = problem.rows.features();
    const auto* sparse = std::get_if<SparseView>(&features.view());
    Indices places(problem.n_weights(), -1);
    for (std::int32_t place = 0; place < n_cols_; ++place) places[cols[place]] = place;
    const auto list = [&, reader = RowReader(features)](std::int64_t row, const auto& emit) mutable {
      const auto take = [&](std::int64_t col, double value) {
        if (places[col] >= 0) emit(places[col], value);
      };
      if (sparse == nullptr) {
        reader.for_each(rows[row], take);
      } else {  // as it is stored, which saves a sort
        const std::int64_t last = sparse->offsets[rows[row] + 1];
        for (std::int64_t at = sparse->offsets[rows[row]]; at < last; ++at)
          take(sparse->indices[at], sparse->values[at]);
      }
      take(features.cols(), problem.constant);
    };
    constexpr const char* kWhat = "The working set";
    const std::int64_t grain = feature_grain(features, 2);
    if (sparse != nullptr) {
      sparse_ = collect_rows<Real>(n_rows_, grain, kWhat, list, run);
      return;
    }
    require_memory(static_cast<double>(n_rows_ * n_cols_) * sizeof(Real), kWhat);
    dense_ = Buffer<Real>(n_rows_ * n_cols_);
    run.for_ranges(n_rows_, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      auto own = list;
      for (std::int64_t row = begin; row < end; ++row) {
        own(row, [&](std::int64_t place, double value) { dense_[(row * n_cols_) + place] = static_cast<Real>(value); });
      }
    });
  }

  [[nodiscard]] FeatureMatrix features() const {
    if (sparse_.offsets.empty()) return MatrixView<const Real>(dense_.data(), n_rows_, n_cols_);
    return sparse_.view(n_cols_);
  }

 private:
  std::int64_t n_rows_;
  std::int64_t n_cols_;
  SparseRows<Real> sparse_;
  Buffer<Real> dense_;
};

class ProximalNewton {
 public:
  ProximalNewton(const MarginProblem& problem, Solution& solution, Run& run)
      : problem_(problem), solution_(solution), run_(run), scores_(problem.n_rows()) {
    measure();
  }

  // False once no length of step gains anything.
  bool step() {
    constexpr int kMaxHalvings = 30;
    constexpr double kLeastShare = 1e-9;
    const Indices cols = working_set();
    if (cols.empty()) return false;
    Vector& weights = solution_.weights;
    Vector start(cols.size());
    for (std::size_t at = 0; at < cols.size(); ++at) start[at] = weights[cols[at]];
    const Vector end = minimize_model(cols, start);
    Vector direction(weights.size());
    for (std::size_t at = 0; at < cols.size(); ++at) direction[cols[at]] = end[at] - start[at];
    Vector changes;
    problem_.score(direction, changes, run_);
    // Summed as differences, since near the optimum the gain is far below the objective's rounding.
    const auto rise_at = [&](double length) {
      double rise = 0;
      for (const std::int32_t col : cols)
        rise += std::abs(weights[col] + (length * direction[col])) - std::abs(weights[col]);
      return rise + sum_elements(problem_.n_rows(), run_, [&](std::int64_t row) {
               return problem_.loss_of(row, scores_[row] + (length * changes[row])) -
                      problem_.loss_of(row, scores_[row]);
             });
    };
    double length = 1;
    double rise = rise_at(length);
    for (int halving = 0; halving < kMaxHalvings; ++halving) {
      const double shorter = rise_at(length / 2);
      if (rise < 0 && rise <= shorter) break;
      rise = shorter;
      length /= 2;
    }
    if (!(rise < 0)) {
      share_of_gap_ /= 1000;  // the start may have been good enough for the lasso
      return share_of_gap_ > kLeastShare;
    }
    add_elements(length, direction, weights, run_);
    add_elements(length, changes, scores_, run_);
    measure();
    return true;
  }

 private:
  // The duals are the losses' slopes, scaled down until |X'a| <= 1.
  void measure() {
    margin_violators_.clear();
    Vector duals;
    double loss = 0;
    double linear = 0;
    for (std::int32_t row = 0; row < problem_.n_rows(); ++row) {
      const double shortfall = 1 - (problem_.label(row) * scores_[row]);
      if (shortfall <= 0 || problem_.cost(row) == 0) continue;
      margin_violators_.push_back(row);
      duals.push_back(2 * problem_.signed_costs[row] * shortfall);
      loss += problem_.cost(row) * shortfall * shortfall;
      linear += std::abs(duals.back());
    }
    problem_.subset(margin_violators_).combine(duals, sums_, run_);
    double steepest = 1;
    for (const double sum : sums_) steepest = std::max(steepest, std::abs(sum));
    solution_.objective = loss + sum_elements(problem_.n_weights(), run_,
                                              [&](std::int64_t col) { return std::abs(solution_.weights[col]); });
    bound_ = std::max(bound_, (linear - (loss / steepest)) / steepest);
    solution_.gap = std::max(0.0, solution_.objective - bound_);
  }

  [[nodiscard]] Indices working_set() const {
    constexpr std::size_t kMinNewFeatures = 200;
    Indices cols;
    Indices wanted;
    for (std::int32_t col = 0; col < problem_.n_weights(); ++col) {
      if (solution_.weights[col] != 0) {
        cols.push_back(col);
      } else if (std::abs(sums_[col]) > 0.9) {
        wanted.push_back(col);
      }
    }
    const auto last =
        wanted.begin() + static_cast<std::int64_t>(std::min(wanted.size(), kMinNewFeatures + cols.size()));
    std::partial_sort(wanted.begin(), last, wanted.end(), [&](std::int32_t left, std::int32_t right) {
      return std::pair(-std::abs(sums_[left]), left) < std::pair(-std::abs(sums_[right]), right);
    });
    cols.insert(cols.end(), wanted.begin(), last);
    std::sort(cols.begin(), cols.end());
    return cols;
  }

  // Inside the margin the loss is c_i (y_i - score)^2.
  Vector minimize_model(const Indices& cols, const Vector& start) {
    constexpr int kMaxSweeps = 200;
    if (margin_violators_.empty()) return Vector(cols.size());
    Vector labels;
    Vector shares;
    double total = 0;
    for (const std::int32_t row : margin_violators_) total += problem_.cost(row);
    for (const std::int32_t row : margin_violators_) {
      labels.push_back(problem_.label(row));
      shares.push_back(problem_.cost(row) / total);
    }
    LassoOptions options;
    options.alpha = 0.5 / total;
    options.fit_intercept = false;
    options.tol = share_of_gap_ * solution_.gap * options.alpha;
    options.max_iter = kMaxSweeps;
    const auto should_stop = [&] {
      run_.check_interrupt();
      return false;
    };
    const RunContext context{run_.threads(), should_stop, {}};
    const LinearExtras extras{shares, {start.data(), 1, static_cast<std::int64_t>(start.size())}, {}};
    const auto solve = [&](const auto& submatrix) {
      const Lasso lasso = fit_lasso(submatrix.features(), labels, options, context, extras);
      return Vector(lasso.coef().data(), lasso.coef().data() + cols.size());
    };
    const bool floats_suffice =
        problem_.rows.holds_floats() && static_cast<float>(problem_.constant) == problem_.constant;
    return floats_suffice ? solve(Submatrix<float>(problem_, margin_violators_, cols, run_))
                          : solve(Submatrix<double>(problem_, margin_violators_, cols, run_));
  }

  const MarginProblem& problem_;
  Solution& solution_;
  Run& run_;
  Vector scores_;
  Vector sums_;  // minus the loss's gradient
  Indices margin_violators_;
  double bound_ = 0;
  double share_of_gap_ = 0.01;  // to which each lasso is solved
};

}  // namespace

void minimize_with_l1(const MarginProblem& problem, const Goal& goal, Solution& solution, Run& run) {
  ProximalNewton newton(problem, solution, run);
  while (!goal.is_met(solution) && solution.n_iter < goal.max_iter && newton.step()) {
    ++solution.n_iter;
    goal.on_progress(solution);
    run.check_interrupt();
  }
}

}  // namespace parlearn::detail::svm
