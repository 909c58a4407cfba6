// Lanczos's recurrence from one random vector, whose polynomials p_j are evaluated at the level. They change sign once
// a Ritz value is beyond it. Until then, the vector's squared part beyond it is at most 1 / sum p_j^2 (Chebyshev,
// Markov and Stieltjes), whereas any one eigenvector would hold about 1 / size.
#include "linalg/lanczos/missed_values.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/orthonormalize.hpp"
#include "support/random.hpp"

namespace parlearn::detail::lanczos {
namespace {

constexpr double kFailureProbability =
    1e-4;  // that the random vector is so nearly orthogonal to a missed eigenvector as to hide it

// The Sturm sequence p_j(point), which tells whether an eigenvalue lies beyond the point, on the side away from 0.
class SturmSequence {
 public:
  SturmSequence(double point, std::int64_t size)
      : point_(point), enough_(static_cast<double>(size) / (kFailureProbability * kFailureProbability)) {}

  [[nodiscard]] bool excludes_eigenvalue() const { return squares_ > enough_; }
  [[nodiscard]] bool has_sign_change() const { return value_ < 0; }

  void step(double diagonal, double before, double after) {
    if (excludes_eigenvalue() || has_sign_change()) return;
    const double next = (std::copysign(1.0, point_) * (point_ - diagonal) * value_) - (before * previous_);
    previous_ = std::exchange(value_, next / std::max(after, 1e-20 * std::abs(point_)));
    if (!has_sign_change()) squares_ += value_ * value_;
  }

 private:
  double point_;
  double enough_;
  double previous_ = 0;
  double value_ = 1;
  double squares_ = 1;
};

// Projects `found` out of the vector, and normalises it. Returns its norm after the projection.
double project_and_normalize(MatrixView<double> found, MatrixView<double> vector, Run& run) {
  project_out(found, vector, run);
  const double length = std::sqrt(inner_products<double>(vector, vector, run)(0, 0));
  for_strips(vector.rows(), 8, run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end && length > 0; ++row) vector(row, 0) /= length;
  });
  return length;
}

}  // namespace

bool misses_larger_value(const SymmetricOperator& matrix, MatrixView<double> found, double level, std::uint64_t seed,
                         Run& run) {
  const std::int64_t size = matrix.size();
  DenseMatrix<double> previous(size, 1);
  DenseMatrix<double> current(size, 1);
  const DenseMatrix<double> image(size, 1);
  for_strips(size, 8, run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(~seed, Stream::kKrylov, begin);
    for (std::int64_t row = begin; row < end; ++row) current(row, 0) = random.uniform() - 0.5;
  });
  project_and_normalize(found, current, run);

  SturmSequence low(-level, size);
  SturmSequence high(level, size);
  SturmSequence half_low(-level / 2, size);
  SturmSequence half_high(level / 2, size);
  double before = 0;
  for (std::int64_t step = 0; step < 4 * size; ++step) {
    run.check_interrupt();
    matrix.apply(as_input(current), image, run);
    const double diagonal = inner_products<double>(current, image, run)(0, 0);
    for_strips(size, 8, run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        previous(row, 0) = image(row, 0) - (diagonal * current(row, 0)) - (before * previous(row, 0));
      }
    });
    std::swap(previous, current);
    const double after = project_and_normalize(found, current, run);
    for (SturmSequence* probe : {&low, &high, &half_low, &half_high}) probe->step(diagonal, before, after);
    if (low.has_sign_change() || high.has_sign_change()) return true;
    if ((low.excludes_eigenvalue() && high.excludes_eigenvalue()) || half_low.excludes_eigenvalue() ||
        half_high.excludes_eigenvalue())
      break;
    before = after;
  }
  return false;
}

}  // namespace parlearn::detail::lanczos
