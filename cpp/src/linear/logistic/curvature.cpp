#include "linear/logistic/curvature.hpp"

#include <cmath>

namespace parlearn::detail::logistic {
namespace {

constexpr double kLeastFloatCost = 1e6;
constexpr double kLeastSampledCost = 1e7;
constexpr double kLeastDrawsPerWeight = 8;
// A sample of m draws misses about weights / m of a step's gain, so its solve need be little better than that.
constexpr double kRoughDrawsPerWeight = 30;
constexpr double kRoughForcing = 0.1;
constexpr double kLeastRoughShare = 0.03;  // fewer rows would cost less than drawing them does
constexpr int kLeastProducts = 10;
constexpr int kQuickProducts = 4;  // no preconditioner would shorten such a solve by much
constexpr double kDamping = 1e-9;  // of the diagonal; it bounds steps where the Hessian may be singular
constexpr double kLeastCurvature = 1e-12;
// Where the penalty is within this factor of a feature's curvature, scaling would scatter the many eigenvalues that
// equal the penalty (Hsia, Chiang and Lin, 2018).
constexpr double kPenaltyEmphasis = 100;

}  // namespace

Curvature::Curvature(const Design& design, const Loss& loss, double l2, bool allows_floats, Run& run)
    : design_(design),
      loss_(loss),
      l2_(l2),
      run_(run),
      width_(loss.width()),
      n_penalized_(count_penalized(design, width_)),
      sampler_(design),
      blocks_(design, loss, sampler_, l2),
      factor_cost_(blocks_.cost()),
      squares_(design.squares) {
  if (factor_cost_) *factor_cost_ /= design.product_cost(width_);
  if (allows_floats && design.suits_floats && width_ > 1 && design.product_cost(width_) > kLeastFloatCost) {
    float_in_ = DenseMatrix<float>(design.n_features() + 1, width_);
    float_out_ = DenseMatrix<float>(design.n_features() + 1, width_);
  }
}

void Curvature::set_l2(double l2) {
  l2_ = l2;
  blocks_.set_l2(l2);
}

void Curvature::multiply(const Vector& in, Vector& out) {
  const Design& design = sampled_ ? *sampled_ : design_;
  const std::int64_t size = design.n_features() + 1;
  const auto apply_hessian = [&](std::int64_t first, auto changes) {
    loss_.apply_hessians(first, changes, sampled_ ? &sample_ : nullptr);
    return 0.0;
  };
  if (float_in_.rows() == 0) {
    design.round_trip<double>({in.data(), size, width_}, apply_hessian, {out.data(), size, width_}, run_);
    visit_all(n_penalized_, run_, [&](std::int64_t at) { out[at] += l2_ * in[at]; });
    return;
  }
  const auto narrow = [&](std::int64_t col) { std::copy_n(&in[col * width_], width_, float_in_.row(col)); };
  visit_all(size, run_, narrow, 4 * width_);
  design.round_trip<float>(as_input<float>(float_in_), apply_hessian, float_out_, run_);
  const auto widen = [&](std::int64_t col) {
    const std::int64_t first = col * width_;
    const double l2 = first < n_penalized_ ? l2_ : 0;
    for (std::int64_t at = 0; at < width_; ++at) out[first + at] = float_out_(col, at) + (l2 * in[first + at]);
  };
  visit_all(size, run_, widen, 4 * width_);
}

Vector Curvature::diagonal() const {
  Vector entries(size_of(design_.squares) * width_);
  for (std::int64_t output = 0; output < width_; ++output) {
    const Vector weights = loss_.curvatures(output, run_);
    const double total = run_.ranks().sum(std::accumulate(weights.begin(), weights.end(), 0.0));
    const Vector squares = design_.squares_under(weights, run_);
    visit_all(size_of(squares), run_, [&](std::int64_t col) {
      const std::int64_t at = (col * width_) + output;
      const double entry =
          (total * squares[col]) + (kLeastCurvature * design_.squares[col]) + (at < n_penalized_ ? l2_ : 0);
      entries[at] = entry > 0 ? entry : 1;
    });
  }
  return entries;
}

void Curvature::estimate_diagonal() {
  shares_ = loss_.total_curvatures(run_);
  for (double& share : shares_) share += kLeastCurvature;
  if (!blocks_.empty() || spent_ < 2 * kLeastProducts) return;
  squares_ = design_.squares_under(loss_.curvatures(std::nullopt, run_), run_);
  for (std::size_t col = 0; col < squares_.size(); ++col) squares_[col] += 1e-4 * design_.squares[col];
}

// Rows that are classified with confidence add next to nothing to the Hessian, and a few of them can stand for all.
void Curvature::sample_rows(double draws) {
  sample_ = sampler_.draw(loss_.curvatures(std::nullopt, run_), draws, run_);
  sampled_ = design_;
  sampled_->matrix = design_.matrix.subset(sample_.rows);
}

// Moving all classes alike changes no probability, so steps leave that direction out, unless an elastic net gives it
// curvature.
void Curvature::project_to_subspace(Vector& vector, const Face& face) const {
  if (!face.empty()) {
    visit_all(size_of(vector), run_, [&](std::int64_t at) { vector[at] *= face[at]; });
  }
  if (width_ == 1) return;
  const auto center_row = [&](std::int64_t row) {
    const std::int64_t first = row * width_;
    if (face.empty() || first >= n_penalized_ ||
        (l2_ == 0 && std::count(&face[first], &face[first] + width_, 0) == 0)) {
      subtract_mean(&vector[first], width_);
    }
  };
  visit_all(size_of(vector) / width_, run_, center_row, 4 * width_);
}

Step Curvature::solve(const Vector& gradient, const Face& face, Accuracy accuracy) {
  if (factor_cost_ && spent_ + accuracy.free_products >= *factor_cost_) {
    if (!blocks_.factor(face, run_)) factor_cost_.reset();
    spent_ = 0;
  } else if (factor_cost_) {
    const double due = std::min<double>(accuracy.max_products, *factor_cost_ * (blocks_.empty() ? 1 : 2));
    accuracy.max_products = std::max(kLeastProducts, static_cast<int>(due));
  }
  estimate_diagonal();
  const auto n_weights = static_cast<double>(size_of(squares_) * width_);
  const double rough_draws = std::max(kRoughDrawsPerWeight * n_weights, kLeastRoughShare * design_.total_rows);
  const bool is_rough = accuracy.may_sample && face.empty() && 2 * rough_draws < design_.total_rows;
  if (is_rough) {
    sample_rows(rough_draws);
    accuracy.forcing = std::min(accuracy.forcing, kRoughForcing);
  } else if (float_in_.rows() > 0 && !blocks_.empty() && !design_.matrix.is_sparse() && face.empty() &&
             design_.product_cost(width_) > kLeastSampledCost) {
    sample_rows(std::max(design_.total_rows, kLeastDrawsPerWeight * n_weights));
  }

  const auto hessian = [&](const Vector& in, Vector& out) {
    multiply(in, out);
    const auto damp_row = [&](std::int64_t col) {
      for (std::int64_t output = 0; output < width_; ++output) {
        out[(col * width_) + output] += kDamping * shares_[output] * squares_[col] * in[(col * width_) + output];
      }
    };
    if (l2_ == 0 || !face.empty()) visit_all(size_of(squares_), run_, damp_row, 4 * width_);
    project_to_subspace(out, face);
  };
  const auto precondition = [&](const Vector& in, Vector& out) {
    const auto scale_row = [&](std::int64_t col) {
      const double penalty = col * width_ < n_penalized_ ? kPenaltyEmphasis * l2_ : 0;
      for (std::int64_t output = 0; output < width_; ++output) {
        const double entry = (shares_[output] * squares_[col]) + penalty;
        out[(col * width_) + output] = entry > 0 ? in[(col * width_) + output] / entry : 0;
      }
    };
    blocks_.empty() ? visit_all(size_of(squares_), run_, scale_row, 4 * width_) : blocks_.solve(in, out, run_);
    project_to_subspace(out, face);
  };
  Step step = minimize_quadratic(hessian, precondition, gradient, accuracy, run_);
  sampled_.reset();
  if (is_rough) step.products = static_cast<int>(std::ceil(step.products * rough_draws / design_.total_rows));
  if (step.products > kQuickProducts) spent_ += step.products;
  return step;
}

}  // namespace parlearn::detail::logistic
