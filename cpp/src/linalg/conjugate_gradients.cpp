#include "linalg/conjugate_gradients.hpp"

#include <cstdint>

namespace parlearn::detail {

ConjugateGradients::ConjugateGradients(Product matrix, Product preconditioner, std::vector<double> right_side, Run& run)
    : matrix_(std::move(matrix)),
      preconditioner_(std::move(preconditioner)),
      run_(run),
      residual_(std::move(right_side)),
      solution_(residual_.size()),
      direction_(residual_.size()),
      work_(residual_.size()),
      square_(preconditioner_(residual_, direction_)) {}

bool ConjugateGradients::step() {
  const auto size = static_cast<std::int64_t>(residual_.size());
  const std::int64_t grain = grain_for(4);
  if (earlier_square_ != 0) {
    const double kept = square_ / earlier_square_;
    run_.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t at = begin; at < end; ++at) direction_[at] = work_[at] + (kept * direction_[at]);
    });
  }
  const double curvature = matrix_(direction_, work_);
  if (!(curvature > 0)) return false;
  const double length = square_ / curvature;
  run_.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) {
      solution_[at] += length * direction_[at];
      residual_[at] -= length * work_[at];
    }
  });
  gain_ = length * square_ / 2;
  earlier_square_ = std::exchange(square_, preconditioner_(residual_, work_));
  return true;
}

}  // namespace parlearn::detail
