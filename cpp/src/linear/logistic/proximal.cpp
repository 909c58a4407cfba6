#include "linear/logistic/proximal.hpp"

#include <cmath>
#include <utility>

namespace parlearn::detail::logistic {
namespace {

constexpr std::int64_t kLeastNewColumns = 100;
constexpr int kMaxRounds = 6;
constexpr int kInitialFistaSteps = 10;
constexpr int kMaxFaces = 4;
constexpr int kMaxBacktracks = 6;

double sign_of(double value) { return static_cast<double>(value > 0) - static_cast<double>(value < 0); }
double soft_threshold(double value, double by) { return value - std::clamp(value, -by, by); }

// Minimises a quadratic plus l1 |x|. Accelerated proximal gradients find the signs, and conjugate gradients on the
// face that has those signs do what correlated features would make slow.
class L1Subproblem {
 public:
  L1Subproblem(Curvature& curvature, Vector point, Vector gradient, Penalty penalty, std::int64_t width,
               std::int64_t n_penalized, Run& run)
      : curvature_(curvature),
        penalty_(penalty),
        width_(width),
        n_penalized_(n_penalized),
        run_(run),
        size_(size_of(point)),
        diagonal_(curvature.diagonal()),
        start_{std::move(point), std::move(gradient)},
        best_(start_),
        change_(size_),
        product_(size_) {}

  Step minimize(const Accuracy& accuracy) {
    const double goal = std::max(accuracy.negligible, accuracy.forcing * residual() / 4);
    bool solved = residual() <= goal;
    for (int round = 0; round < kMaxRounds && !solved; ++round) {
      run_fista(kInitialFistaSteps << round);
      if (width_ > 1 && penalty_.l2 == 0) subtract_medians();
      descend_face(accuracy);
      solved = residual() <= goal;
    }
    visit_all(size_, run_, [&](std::int64_t at) { change_[at] = best_.point[at] - start_.point[at]; });
    return {std::move(change_), -best_.value, products_, solved};
  }

 private:
  struct Iterate {
    Vector point;
    Vector gradient;
    double value = 0;  // less the start's
  };

  [[nodiscard]] double l1_at(std::int64_t at) const { return at < n_penalized_ ? penalty_.l1 : 0; }

  // The squared size of the least subgradient.
  double residual() {
    return sum_over(size_, run_, [&](std::int64_t at) {
      const double least = best_.point[at] == 0 ? soft_threshold(best_.gradient[at], l1_at(at))
                                                : best_.gradient[at] + (l1_at(at) * sign_of(best_.point[at]));
      return least * least / diagonal_[at];
    });
  }

  // Moves to place(at), leaving the move in change_ and its product in product_.
  template <class Place>
  void move(Iterate& iterate, const Place& place) {
    visit_all(size_, run_, [&](std::int64_t at) {
      const double next = place(at);
      change_[at] = next - iterate.point[at];
      iterate.point[at] = next;
    });
    curvature_.multiply(change_, product_);
    ++products_;
    iterate.value = sum_over(size_, run_, [&](std::int64_t at) {
      iterate.gradient[at] += product_[at];
      return ((start_.gradient[at] + iterate.gradient[at]) * (iterate.point[at] - start_.point[at]) / 2) +
             (l1_at(at) * (std::abs(iterate.point[at]) - std::abs(start_.point[at])));
    });
  }

  // FISTA (Beck and Teboulle, 2009), scaled by the diagonal, and restarted when the value rises.
  void run_fista(int n_steps) {
    Iterate trial = best_;
    int n_since_restart = 0;
    for (int step = 0; step < n_steps; ++step) {
      move(trial, [&](std::int64_t at) {
        const double rate = 1 / (lipschitz_ * diagonal_[at]);
        return soft_threshold(trial.point[at] - (rate * trial.gradient[at]), rate * l1_at(at));
      });
      const double square =
          sum_over(size_, run_, [&](std::int64_t at) { return change_[at] * change_[at] * diagonal_[at]; });
      if (!(square > 0)) return;
      const double seen = dot(change_, product_, run_) / square;
      lipschitz_ = std::max(0.95 * lipschitz_, 1.2 * seen);
      if (!(trial.value < best_.value)) {
        trial = best_;
        n_since_restart = 0;
        continue;
      }
      std::swap(trial, best_);
      const double momentum = n_since_restart / (n_since_restart + 3.0);
      ++n_since_restart;
      visit_all(size_, run_, [&](std::int64_t at) {
        trial.point[at] = best_.point[at] + (momentum * (best_.point[at] - trial.point[at]));
        trial.gradient[at] = best_.gradient[at] + (momentum * (best_.gradient[at] - trial.gradient[at]));
      });
    }
  }

  // Moving a feature's weights alike changes only the penalty, which is least where their median is 0.
  void subtract_medians() {
    Vector medians(size_ / width_);
    const auto find_median = [&](std::int64_t row) {
      Vector own(&best_.point[row * width_], &best_.point[row * width_] + width_);
      std::sort(own.begin(), own.end());
      medians[row] = std::clamp(0.0, own[(width_ - 1) / 2], own[width_ / 2]);
    };
    visit_all(n_penalized_ / width_, run_, find_median, 20 * width_);
    if (std::count(medians.begin(), medians.end(), 0.0) == size_of(medians)) return;
    move(best_, [&](std::int64_t at) { return best_.point[at] - medians[at / width_]; });
  }

  Vector face_step(const Iterate& from, const Accuracy& accuracy) {
    Face face(size_);
    Vector slopes(size_);
    visit_all(size_, run_, [&](std::int64_t at) {
      face[at] = static_cast<std::uint8_t>(from.point[at] != 0 || at >= n_penalized_);
      slopes[at] = face[at] * (from.gradient[at] + (l1_at(at) * sign_of(from.point[at])));
    });
    Step step = curvature_.solve(slopes, face, accuracy);
    products_ += step.products;
    return std::move(step.change);
  }

  // Weights stop at 0 rather than change sign. Returns whether any did.
  bool project(Iterate& iterate, const Vector& step, double length) {
    std::atomic<bool> stopped{false};
    move(iterate, [&](std::int64_t at) {
      const double next = iterate.point[at] + (length * step[at]);
      if (at >= n_penalized_ || next * iterate.point[at] >= 0) return next;
      stopped.store(true, std::memory_order_relaxed);
      return 0.0;
    });
    return stopped;
  }

  void descend_face(const Accuracy& accuracy) {
    const Vector first_step = face_step(best_, accuracy);
    Iterate trial = best_;
    bool stopped = project(trial, first_step, 1);
    for (int face = 1; stopped && face < kMaxFaces; ++face) stopped = project(trial, face_step(trial, accuracy), 1);
    // Up to the first weight that reaches 0 the step is sure to descend, however far it would go.
    double safe_length = 1;
    for (std::int64_t at = 0; at < n_penalized_; ++at) {
      if (first_step[at] * best_.point[at] < 0) safe_length = std::min(safe_length, -best_.point[at] / first_step[at]);
    }
    for (int tries = 1; tries <= kMaxBacktracks && !(trial.value < best_.value); ++tries) {
      trial = best_;
      project(trial, first_step, (1 + 1e-12) * std::pow(safe_length, static_cast<double>(tries) / kMaxBacktracks));
    }
    if (trial.value < best_.value) best_ = std::move(trial);
  }

  Curvature& curvature_;
  Penalty penalty_;
  std::int64_t width_;
  std::int64_t n_penalized_;
  Run& run_;
  std::int64_t size_;
  Vector diagonal_;
  Iterate start_;
  Iterate best_;
  Vector change_;
  Vector product_;
  double lipschitz_ = 1;
  int products_ = 0;
};

}  // namespace

bool ProximalSteps::choose_columns(const Vector& point, const Vector& gradient, bool allows_floats) {
  const std::int64_t width = loss_.width();
  const std::int64_t n_features = design_.n_features();
  Vector violations(n_features);  // infinite for a feature in use; above 0 for one that would enter
  const auto measure = [&](std::int64_t col) {
    for (std::int64_t at = col * width; at < (col + 1) * width; ++at) {
      const double excess = std::abs(gradient[at]) - penalty_.l1;
      if (excess > 0) violations[col] = std::max(violations[col], excess / std::sqrt(design_.squares[col] + 1e-300));
      if (point[at] != 0) violations[col] = HUGE_VAL;
    }
  };
  visit_all(n_features, run_, measure, 4 * width);
  std::vector<std::int32_t> chosen;
  for (std::int32_t col = 0; col < n_features; ++col) {
    if (violations[col] > 0) chosen.push_back(col);
  }
  const std::int64_t most = (2 * std::count(violations.begin(), violations.end(), HUGE_VAL)) + kLeastNewColumns;
  const bool takes_all = size_of(chosen) <= most;
  if (!takes_all) {
    std::nth_element(chosen.begin(), chosen.begin() + most, chosen.end(), [&](int one, int other) {
      return std::pair(violations[one], one) > std::pair(violations[other], other);
    });
    chosen.resize(most);
    std::sort(chosen.begin(), chosen.end());
  }
  if (chosen.empty()) chosen.push_back(0);
  if (2 * size_of(chosen) > n_features) {
    chosen.resize(n_features);
    std::iota(chosen.begin(), chosen.end(), 0);
  }
  const bool still_serves = allows_floats == allows_floats_ && 2 * columns_.size() <= 3 * chosen.size() &&
                            std::includes(columns_.begin(), columns_.end(), chosen.begin(), chosen.end());
  if (!still_serves) {
    columns_ = std::move(chosen);
    allows_floats_ = allows_floats;
    curvature_.reset();
    working_.reset();
    working_ = size_of(columns_) == n_features ? design_ : design_.select(columns_, run_);
    curvature_.emplace(*working_, loss_, penalty_.l2, allows_floats, run_);
  }
  return takes_all || size_of(columns_) == n_features;
}

Step ProximalSteps::find(const Vector& point, const Vector& gradient, const Accuracy& accuracy, bool allows_floats) {
  const bool takes_all = choose_columns(point, gradient, allows_floats);
  const std::int64_t width = loss_.width();
  const std::int64_t count = size_of(columns_);
  const auto first_of = [&](std::int64_t at) { return (at < count ? columns_[at] : design_.n_features()) * width; };
  const auto gather = [&](const Vector& whole) {
    Vector part((count + 1) * width);
    for (std::int64_t at = 0; at <= count; ++at) std::copy_n(&whole[first_of(at)], width, &part[at * width]);
    return part;
  };
  const std::int64_t n_penalized = count_penalized(*working_, width);
  Step step =
      L1Subproblem(*curvature_, gather(point), gather(gradient), penalty_, width, n_penalized, run_).minimize(accuracy);
  Vector change(point.size());
  for (std::int64_t at = 0; at <= count; ++at) std::copy_n(&step.change[at * width], width, &change[first_of(at)]);
  const double products = step.products * working_->product_cost(width) / design_.product_cost(width);
  return {std::move(change), step.gain, static_cast<int>(products), step.solved && takes_all};
}

}  // namespace parlearn::detail::logistic
