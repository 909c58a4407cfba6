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

// Two entries may differ by this share of their own size, and by a share of the longest row's length.
constexpr double kEntryTolerance = 1e-5;
constexpr double kFloatRowTolerance = 1e-6;
constexpr double kDoubleRowTolerance = 1e-12;
constexpr std::int64_t kMirrorTile = 64;

struct Mismatch {
  double excess = 0;
  std::int64_t row = 0;
  std::int64_t col = 0;
  double value = 0;
  double mirrored = 0;
};

// What some rows show.
struct SymmetryStats {
  Mismatch worst;
  double max_squared_norm = 0;  // over rows, of the entries
  double max_squared_skew = 0;  // and of their differences from their mirror images

  // Compares entries of a row with their mirror images, and returns the sum of the squared differences.
  template <class Real, class ColumnOf>
  double compare(std::int64_t row, const Real* values, const Real* mirrored, std::int64_t count, ColumnOf column_of) {
    const auto excess_at = [&](std::int64_t at) {
      return std::abs(values[at] - mirrored[at]) -
             (Real(kEntryTolerance) * (std::abs(values[at]) + std::abs(mirrored[at])));
    };
    double squares = 0;
    double excess = 0;
#pragma omp simd reduction(+ : squares, excess)
    for (std::int64_t at = 0; at < count; ++at) {
      const double difference = values[at] - mirrored[at];
      squares += difference * difference;
      excess += excess_at(at) + std::abs(excess_at(at));
    }
    for (std::int64_t at = 0; at < count && excess > worst.excess; ++at) {
      if (excess_at(at) > worst.excess) worst = {excess_at(at), row, column_of(at), values[at], mirrored[at]};
    }
    return squares;
  }

  void add_row(double squares, double skew) {
    max_squared_norm = std::max(max_squared_norm, squares);
    max_squared_skew = std::max(max_squared_skew, skew);
  }
};

template <class Real>
double sum_of_squares(const Real* values, std::int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t at = 0; at < count; ++at) sum += double{values[at]} * values[at];
  return sum;
}

// Only the upper triangle is visited, a tile and its mirror image at a time.
template <class Real>
std::vector<SymmetryStats> measure_symmetry(MatrixView<const Real> matrix, Run& run) {
  const std::int64_t size = matrix.rows();
  std::vector<SymmetryStats> surveys((size + kMirrorTile - 1) / kMirrorTile);
  run.for_ranges(
      size, size <= 4 * kMirrorTile ? size : kMirrorTile, [&](std::int64_t top, std::int64_t bottom, int /*thread*/) {
        SymmetryStats found;
        std::vector<double> skews(bottom - top);
        std::vector<double> squares(bottom - top);
        std::vector<Real> mirrored((bottom - top) * kMirrorTile);
        for (std::int64_t first = top; first < size; first += kMirrorTile) {
          const std::int64_t count = std::min(kMirrorTile, size - first);
          for (std::int64_t at = 0; at < count; ++at) {
            const Real* from = matrix.row(first + at);
            for (std::int64_t row = top; row < bottom; ++row) mirrored[((row - top) * kMirrorTile) + at] = from[row];
          }
          for (std::int64_t row = top; row < bottom; ++row) {
            const Real* values = matrix.row(row) + first;
            const auto column_of = [&](std::int64_t at) { return first + at; };
            skews[row - top] += 2 * found.compare(row, values, &mirrored[(row - top) * kMirrorTile], count, column_of);
            squares[row - top] += sum_of_squares(values, count);
          }
        }
        for (std::int64_t row = top; row < bottom; ++row) found.add_row(squares[row - top], skews[row - top]);
        surveys[top / kMirrorTile] = found;
      });
  return surveys;
}

std::vector<SymmetryStats> measure_symmetry(const SparseView& matrix, Run& run) {
  const SortedRows rows(matrix, run);
  const auto entry = [&](std::int64_t row, std::int64_t col) {
    const std::int32_t* end = rows.indices.data() + rows.offsets[row + 1];
    const std::int32_t* found = std::lower_bound(rows.indices.data() + rows.offsets[row], end, col);
    return found != end && *found == col ? rows.values[found - rows.indices.data()] : 0;
  };
  const std::int64_t grain = feature_grain(matrix, 16);
  std::vector<SymmetryStats> surveys((matrix.rows + grain - 1) / grain);
  run.for_ranges(matrix.rows, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    SymmetryStats found;
    std::vector<double> mirrored;
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t first = rows.offsets[row];
      const std::int64_t count = rows.offsets[row + 1] - first;
      const auto column_of = [&](std::int64_t at) { return rows.indices[first + at]; };
      mirrored.resize(count);
      for (std::int64_t at = 0; at < count; ++at) mirrored[at] = entry(column_of(at), row);
      const double* values = rows.values.data() + first;
      found.add_row(sum_of_squares(values, count) + (rows.diagonal[row] * rows.diagonal[row]),
                    found.compare(row, values, mirrored.data(), count, column_of));
    }
    surveys[begin / grain] = found;
  });
  return surveys;
}

}  // namespace

double check_symmetric(const FeatureMatrix& matrix, bool holds_floats, Run& run) {
  SymmetryStats all;
  for (const SymmetryStats& part :
       std::visit([&](const auto& view) { return measure_symmetry(view, run); }, matrix.view())) {
    if (part.worst.excess > all.worst.excess) all.worst = part.worst;
    all.max_squared_norm = std::max(all.max_squared_norm, part.max_squared_norm);
    all.max_squared_skew = std::max(all.max_squared_skew, part.max_squared_skew);
  }
  const Mismatch& at = all.worst;
  if (at.excess > (holds_floats ? kFloatRowTolerance : kDoubleRowTolerance) * std::sqrt(all.max_squared_norm)) {
    std::ostringstream text;
    text << "A is not symmetric: A[" << at.row << ", " << at.col << "] is " << at.value << ", but A[" << at.col << ", "
         << at.row << "] is " << at.mirrored << ". Pass (A + A.T) / 2 if that is what you mean";
    throw std::invalid_argument(text.str());
  }
  return all.max_squared_norm > 0 ? 2 * std::sqrt(all.max_squared_skew / all.max_squared_norm) : 0;
}

}  // namespace parlearn::detail
