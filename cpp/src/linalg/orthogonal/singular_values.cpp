// Reduction to two diagonals, then implicit QR steps (Golub and Van Loan, Matrix Computations, section 8.6).
#include "linalg/orthogonal/singular_values.hpp"

#include <algorithm>
#include <functional>

#include "linalg/data_matrix.hpp"
#include "linalg/orthogonal/reflection.hpp"

namespace parlearn::detail::orthogonal {
namespace {

// A = U S V', for the square part A of [A B]. U is only applied to B, and V is kept only if there is a B.
class GolubKahanSvd {
 public:
  GolubKahanSvd(MatrixView<const double> rows, Run& run)
      : size_(rows.rows()),
        work_(size_, rows.cols()),
        rotations_(rows.cols() > size_ ? size_ : 0, size_),
        diagonal_(size_),
        superdiagonal_(size_),
        reflections_(size_) {
    // With entries of about 1, no square underflows or overflows.
    for (std::int64_t row = 0; row < size_; ++row) {
      for (std::int64_t col = 0; col < size_; ++col) unit_ = std::max(unit_, std::abs(rows(row, col)));
    }
    for (std::int64_t row = 0; row < size_; ++row) {
      for (std::int64_t col = 0; col < rows.cols(); ++col) work_(row, col) = rows(row, col) / unit_;
    }
    for (std::int64_t row = 0; row < rotations_.rows(); ++row) rotations_(row, row) = 1;
    reduce(run);
    iterate(run);
  }

  [[nodiscard]] double value(std::int64_t at) const { return std::abs(diagonal_[at]) * unit_; }

  void solve(std::int64_t target, double cutoff, double* solution) const {
    std::fill_n(solution, size_, 0.0);
    for (std::int64_t at = 0; at < size_; ++at) {
      if (value(at) > cutoff)
        add_multiple(solution, work_(at, size_ + target) / diagonal_[at], rotations_.row(at), size_);
    }
    for (std::int64_t step = size_ - 2; step >= 0; --step)
      reflections_[step].apply(solution[step + 1], solution + step + 2);
  }

 private:
  // A step reads each row once. It reflects the row from the left, then from the right, and adds its share of the
  // next left reflection: the sum of the rows, each times its first entry.
  void reduce(Run& run) {
    const std::int64_t cols = work_.cols();
    const std::int64_t grain = std::max<std::int64_t>(64, size_ / 64);
    DenseMatrix<double> shares((size_ / grain) + 1, cols);
    const DenseMatrix<double> vectors(2, cols);
    double* sums = vectors.row(0);
    double* mirror = vectors.row(1);
    for (std::int64_t row = 1; row < size_; ++row) add_multiple(sums, work_(row, 0), work_.row(row), cols);
    for (std::int64_t step = 0; step < size_; ++step) {
      const std::int64_t next = step + 1;
      double* top = work_.row(step);
      const double scale = reflect_top(top + step, sums + step, cols - step);
      diagonal_[step] = top[step];
      if (next == size_) break;
      const Reflection right = reflections_[step] = Reflection::onto_head(top[next], top + next + 1, size_ - next - 1);
      superdiagonal_[step] = top[next];
      // With zeros before `next`, the vectors can be applied to whole cache lines.
      const std::int64_t first = next / 8 * 8;
      const std::int64_t length = work_.stride() - first;
      mirror[step] = 0;
      std::fill(sums + first, sums + next, 0.0);
      mirror[next] = 1;
      std::copy_n(right.tail, right.length, mirror + next + 1);
      const std::int64_t height = size_ - next;
      const std::int64_t own_grain = height < 4 * grain ? height : grain;
      run.for_ranges(height, own_grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
        double* share = shares.row(begin / own_grain) + first;
        std::fill_n(share, length, 0.0);
        for (std::int64_t row = next + begin; row < next + end; ++row) {
          double* values = work_.row(row) + first;
          add_multiple(values, -scale * work_(row, step), sums + first, length);
          add_multiple(values, -right.weight * dot(values, mirror + first, length), mirror + first, length);
          if (row > next) add_multiple(share, work_(row, next), values, length);
        }
      });
      std::fill_n(sums + first, length, 0.0);
      for (std::int64_t part = 0; part * own_grain < height; ++part) {
        add_multiple(sums + first, 1, shares.row(part) + first, length);
      }
      run.check_interrupt();
    }
  }

  // Reflects the top row from the left. Each row below must then lose sums * its first entry * the result.
  static double reflect_top(double* top, double* sums, std::int64_t length) {
    if (sums[0] < 1e-200) return 0;
    const double image = -std::copysign(std::sqrt((top[0] * top[0]) + sums[0]), top[0]);
    const double scale = 1 / (top[0] - image);
    const double weight = (image - top[0]) / image;
    top[0] = image;
    for (std::int64_t col = 1; col < length; ++col) {
      sums[col] = weight * (top[col] + (scale * sums[col]));
      top[col] -= sums[col];
    }
    return scale;
  }

  void iterate(Run& run) {
    double negligible = 0;
    for (std::int64_t at = 0; at < size_; ++at) {
      negligible = std::max(negligible, 2e-16 * (std::abs(diagonal_[at]) + std::abs(superdiagonal_[at])));
    }
    for (std::int64_t last = size_ - 1; last > 0;) {
      std::int64_t first = last;
      while (first > 0 && std::abs(superdiagonal_[first - 1]) > negligible) {
        if (std::abs(diagonal_[first - 1]) <= negligible) {
          clear_row(first - 1, last);
        } else {
          --first;
        }
      }
      if (first == last) {
        --last;
      } else {
        qr_step(first, last);
        run.check_interrupt();
      }
    }
  }

  void turn_left(const PlaneRotation& rotation, std::int64_t first, std::int64_t second) {
    for (std::int64_t col = size_; col < work_.cols(); ++col) rotation.apply(work_(first, col), work_(second, col));
  }

  // A row whose diagonal entry is 0 passes its other entry down to the rows below.
  void clear_row(std::int64_t row, std::int64_t last) {
    double bulge = std::exchange(superdiagonal_[row], 0);
    for (std::int64_t at = row + 1; at <= last; ++at) {
      const PlaneRotation rotation(diagonal_[at], std::exchange(bulge, 0));
      diagonal_[at] = rotation.length;
      if (at < last) rotation.apply(superdiagonal_[at], bulge);
      turn_left(rotation, at, row);
    }
  }

  // Chases a bulge from `first` to `last`, with Wilkinson's shift for A'A.
  void qr_step(std::int64_t first, std::int64_t last) {
    const auto square = [](double value) { return value * value; };
    const double upper = square(diagonal_[last - 1]) + (last - 1 > first ? square(superdiagonal_[last - 2]) : 0);
    const double lower = square(diagonal_[last]) + square(superdiagonal_[last - 1]);
    const double corner = diagonal_[last - 1] * superdiagonal_[last - 1];
    const double gap = (upper - lower) / 2;
    const double shift = lower - (square(corner) / (gap + std::copysign(std::hypot(gap, corner), gap)));
    double kept = square(diagonal_[first]) - shift;
    double bulge = diagonal_[first] * superdiagonal_[first];
    for (std::int64_t at = first; at < last; ++at) {
      const PlaneRotation right(kept, std::exchange(bulge, 0));
      if (at > first) superdiagonal_[at - 1] = right.length;
      right.apply(diagonal_[at], superdiagonal_[at]);
      right.apply(bulge, diagonal_[at + 1]);
      for (std::int64_t col = 0; col < rotations_.rows(); ++col)
        right.apply(rotations_(at, col), rotations_(at + 1, col));
      const PlaneRotation left(diagonal_[at], std::exchange(bulge, 0));
      diagonal_[at] = left.length;
      left.apply(superdiagonal_[at], diagonal_[at + 1]);
      if (at + 1 < last) left.apply(bulge, superdiagonal_[at + 1]);
      turn_left(left, at, at + 1);
      kept = superdiagonal_[at];
    }
  }

  std::int64_t size_;
  double unit_ = 1e-300;
  DenseMatrix<double> work_;
  DenseMatrix<double> rotations_;  // V' is these rotations, after the reflections
  std::vector<double> diagonal_;
  std::vector<double> superdiagonal_;  // entry i joins i and i + 1
  std::vector<Reflection> reflections_;
};

}  // namespace

std::vector<double> singular_values(MatrixView<const double> matrix, Run& run) {
  const GolubKahanSvd decomposition(matrix, run);
  std::vector<double> values(matrix.rows());
  for (std::int64_t at = 0; at < matrix.rows(); ++at) values[at] = decomposition.value(at);
  std::sort(values.begin(), values.end(), std::greater<>());
  return values;
}

void solve_truncated(MatrixView<const double> rows, double cutoff, MatrixView<double> solutions, Run& run) {
  const GolubKahanSvd decomposition(rows, run);
  run.for_each(solutions.rows(), [&](std::int64_t target, int /*thread*/) {
    decomposition.solve(target, cutoff, solutions.row(target));
  });
}

}  // namespace parlearn::detail::orthogonal
