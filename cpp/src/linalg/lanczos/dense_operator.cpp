#include "linalg/lanczos/dense_operator.hpp"

#include <algorithm>
#include <functional>
#include <type_traits>

#include "linalg/dense_matrix.hpp"

namespace parlearn::detail::lanczos {
namespace {

// Rows are few enough to be prefetched side by side. Sums over the tiles are in double, which limits float's rounding.
constexpr std::int64_t kTileRows = 12;
constexpr std::int64_t kTileCols = 256;
constexpr std::int64_t kTaskEntries = 1 << 17;

}  // namespace

template <class Stored, class Work>
void DenseOperator<Stored, Work>::apply(MatrixView<const double> in, MatrixView<double> out, Run& run) const {
  constexpr bool kConverts = !std::is_same_v<Stored, Work>;
  const DenseMatrix<Work> packed(size(), in.cols());
  for_strips(size(), in.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    copy_matrix(rows_of(in, begin, end), rows_of(packed, begin, end));
  });
  const std::int64_t grain = kTileRows * (1 + (kTaskEntries / kTileRows / size()));
  run.for_ranges(size(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    const DenseMatrix<Work> converted(kConverts ? kTileRows : 0, std::min(size(), kTileCols));
    const DenseMatrix<Work> term(kTileRows, in.cols());
    for (std::int64_t top = begin; top < end && !run.stopping(thread); top += kTileRows) {
      const std::int64_t bottom = std::min(end, top + kTileRows);
      for (std::int64_t first = 0; first < size(); first += kTileCols) {
        const auto tile = columns_of(rows_of(matrix_, top, bottom), first, std::min(kTileCols, size() - first));
        const MatrixView<Work> right = rows_of(packed, first, first + tile.cols());
        if constexpr (kConverts) {
          const MatrixView<Work> left(converted.data(), tile.rows(), tile.cols(), converted.stride());
          copy_matrix(tile, left);
          multiply(left, right, term);
        } else {
          multiply(tile, right, term);
        }
        for (std::int64_t row = top; row < bottom; ++row) {
          if (first == 0) std::fill_n(out.row(row), in.cols(), 0.0);
          std::transform(out.row(row), out.row(row) + in.cols(), term.row(row - top), out.row(row), std::plus<>());
        }
      }
    }
  });
}

template class DenseOperator<double, double>;
template class DenseOperator<float, double>;
template class DenseOperator<float, float>;

}  // namespace parlearn::detail::lanczos
