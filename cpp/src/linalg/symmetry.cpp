#include "linalg/symmetry.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "core/feature_rows.hpp"
#include "linalg/sorted_rows.hpp"

namespace parlearn::detail {
namespace {

// Two entries may differ by this share of their own size, and by a smaller share of the largest entry.
constexpr double kOwnShare = 1e-5;
constexpr double kFloatShare = 1e-5;
constexpr double kDoubleShare = 1e-12;
constexpr std::int64_t kTile = 64;

struct Mismatch {
  double excess = 0;
  std::int64_t row = 0;
  std::int64_t col = 0;
  double value = 0;
  double mirrored = 0;
};

// What some rows show.
struct Survey {
  Mismatch worst;
  double largest = 0;
  double most_squares = 0;  // over rows, of the entries
  double most_skew = 0;     // and of their differences from their mirror images

  // Returns the squared difference.
  double compare(std::int64_t row, std::int64_t col, double value, double mirrored) {
    const double difference = std::abs(value - mirrored);
    const double excess = difference - (kOwnShare * (std::abs(value) + std::abs(mirrored)));
    if (excess > worst.excess) worst = {excess, row, col, value, mirrored};
    return difference * difference;
  }

  template <class Real>
  void add_row(const Real* values, std::int64_t count, double diagonal, double skew) {
    double squares = diagonal * diagonal;
    double most = std::abs(diagonal);
#pragma omp simd reduction(+ : squares) reduction(max : most)
    for (std::int64_t at = 0; at < count; ++at) {
      const double size = std::abs(values[at]);
      squares += size * size;
      most = size > most ? size : most;
    }
    largest = std::max(largest, most);
    most_squares = std::max(most_squares, squares);
    most_skew = std::max(most_skew, skew);
  }
};

// Only the upper triangle is visited, a tile and its mirror image at a time.
template <class Real>
std::vector<Survey> survey(MatrixView<const Real> matrix, Run& run) {
  const std::int64_t size = matrix.rows();
  std::vector<Survey> surveys((size + kTile - 1) / kTile);
  run.for_ranges(size, size <= 4 * kTile ? size : kTile, [&](std::int64_t top, std::int64_t bottom, int /*thread*/) {
    Survey found;
    std::vector<double> skews(bottom - top);
    for (std::int64_t first = top; first < size; first += kTile) {
      for (std::int64_t row = top; row < bottom; ++row) {
        for (std::int64_t col = std::max(first, row); col < std::min(size, first + kTile); ++col) {
          if (matrix(row, col) == matrix(col, row)) continue;
          skews[row - top] += 2 * found.compare(row, col, matrix(row, col), matrix(col, row));
        }
      }
    }
    for (std::int64_t row = top; row < bottom; ++row) {
      found.add_row(matrix.row(row) + row, size - row, 0, skews[row - top]);
    }
    surveys[top / kTile] = found;
  });
  return surveys;
}

std::vector<Survey> survey(const SparseView& matrix, Run& run) {
  const SortedRows rows(matrix, run);
  const auto entry = [&](std::int64_t row, std::int64_t col) {
    const std::int32_t* end = rows.indices.data() + rows.offsets[row + 1];
    const std::int32_t* found = std::lower_bound(rows.indices.data() + rows.offsets[row], end, col);
    return found != end && *found == col ? rows.values[found - rows.indices.data()] : 0;
  };
  const std::int64_t grain = feature_grain(matrix, 16);
  std::vector<Survey> surveys((matrix.rows + grain - 1) / grain);
  run.for_ranges(matrix.rows, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Survey found;
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t first = rows.offsets[row];
      double skew = 0;
      for (std::int64_t at = first; at < rows.offsets[row + 1]; ++at) {
        skew += found.compare(row, rows.indices[at], rows.values[at], entry(rows.indices[at], row));
      }
      found.add_row(rows.values.data() + first, rows.offsets[row + 1] - first, rows.diagonal[row], skew);
    }
    surveys[begin / grain] = found;
  });
  return surveys;
}

}  // namespace

double check_symmetric(const FeatureMatrix& matrix, bool holds_floats, Run& run) {
  Survey all;
  for (const Survey& part : std::visit([&](const auto& view) { return survey(view, run); }, matrix.view())) {
    if (part.worst.excess > all.worst.excess) all.worst = part.worst;
    all.largest = std::max(all.largest, part.largest);
    all.most_squares = std::max(all.most_squares, part.most_squares);
    all.most_skew = std::max(all.most_skew, part.most_skew);
  }
  if (const Mismatch& at = all.worst; at.excess > (holds_floats ? kFloatShare : kDoubleShare) * all.largest) {
    std::ostringstream text;
    text << "A is not symmetric: A[" << at.row << ", " << at.col << "] is " << at.value << ", but A[" << at.col << ", "
         << at.row << "] is " << at.mirrored << ". Pass (A + A.T) / 2 if that is what you mean";
    throw std::invalid_argument(text.str());
  }
  return all.most_squares > 0 ? 2 * std::sqrt(all.most_skew / all.most_squares) : 0;
}

}  // namespace parlearn::detail
