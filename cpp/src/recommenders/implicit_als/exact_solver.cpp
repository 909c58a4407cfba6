#include "recommenders/implicit_als/exact_solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dispatch.hpp"
#include "linalg/cholesky.hpp"
#include "recommenders/implicit_als/objective.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kBlockEntries = 48;

}  // namespace

ExactSolver::ExactSolver(std::int64_t n_factors)
    : size_(n_factors),
      stride_(padded(n_factors)),
      system_(stride_ * stride_),
      block_(kBlockEntries * stride_),
      rhs_(n_factors),
      solution_(n_factors) {}

MatrixView<double> ExactSolver::start() {
  std::fill(system_.begin(), system_.end(), 0.0);
  return {system_.data(), size_, size_, stride_};
}

double ExactSolver::solve(const Matrix& factors, Span<const std::int32_t> partners, const float* weights, float* row) {
  std::fill(rhs_.begin(), rhs_.end(), 0.0);
  double loss_at_zero = 0;
  for (std::int64_t first = 0; first < partners.size(); first += kBlockEntries) {
    const std::int64_t count = std::min(kBlockEntries, partners.size() - first);
    for (std::int64_t entry = 0; entry < count; ++entry) {
      const float* partner = factors.row(partners[first + entry]);
      const double weight = weights[first + entry];
      const double confidence_weight = std::max(weight, 0.0);
      const double root = std::sqrt(extra_confidence(weight));
      double* scaled = &block_[entry * stride_];
      for (std::int64_t col = 0; col < size_; ++col) {
        scaled[col] = root * partner[col];
        rhs_[col] += confidence_weight * partner[col];
      }
      loss_at_zero += confidence_weight;
    }
    kernels::active().implicit_als.add_outer_products(block_.data(), count, stride_, system_.data());
  }
  constexpr double kPivotTolerance = 1e-14;
  solution_ = rhs_;
  solve_semidefinite({system_.data(), size_, size_, stride_}, solution_.data(), kPivotTolerance);
  std::transform(solution_.begin(), solution_.end(), row, [](double value) { return static_cast<float>(value); });
  return loss_at_zero - std::inner_product(rhs_.begin(), rhs_.end(), solution_.begin(), 0.0);
}

double ExactSolver::bytes(std::int64_t n_factors) {
  const double size = static_cast<double>(n_factors) + kRowPadding;
  return 8 * size * (size + kBlockEntries + 2);
}

}  // namespace parlearn::detail
