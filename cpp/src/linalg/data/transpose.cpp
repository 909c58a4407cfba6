// The copy of a DataMatrix by columns.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/partial_sums.hpp"
#include "core/sparse_rows.hpp"
#include "linalg/data/access.hpp"
#include "linalg/data/sparse_entries.hpp"

namespace parlearn::detail {
namespace {

struct OwnedFeatures {
  FeatureMatrix features;
  std::shared_ptr<const void> storage;
};

template <class Real>
OwnedFeatures transpose_stored(MatrixView<const Real> dense, const DataMatrix& matrix, Run& run) {
  constexpr std::int64_t kSide = 256;
  constexpr std::int64_t kLine = kernels::kLineValues<Real>;
  require_memory(static_cast<double>(matrix.stored()) * sizeof(Real), "the data's copy by columns");
  const auto copy = std::make_shared<const DenseMatrix<Real>>(matrix.cols(), matrix.rows());
  const std::int64_t down = data::ceil_div(matrix.rows(), kSide);
  run.for_each(down * data::ceil_div(matrix.cols(), kSide), [&](std::int64_t tile, int /*thread*/) {
    const std::int64_t bottom = std::min(matrix.rows(), ((tile % down) + 1) * kSide);
    const std::int64_t first = tile / down * kSide;
    const std::int64_t last = std::min(matrix.cols(), first + kSide);
    for (std::int64_t top = tile % down * kSide; top < bottom; top += kLine) {
      const std::int64_t count = std::min(kLine, bottom - top);
      const Real* rows[kLine];
      for (std::int64_t row = 0; row < count; ++row) rows[row] = dense.row(data::stored_row(matrix, top + row));
      for (std::int64_t col = first; col < last; ++col) {
        Real* to = copy->row(col) + top;
        for (std::int64_t row = 0; row < count; ++row) to[row] = rows[row][col];
      }
    }
  });
  return {MatrixView<Real>(*copy), copy};
}

// A counting sort. Each part of the rows has its own counts, and so its own places in every column.
template <class Real>
OwnedFeatures transpose_sparse(const DataMatrix& matrix, Run& run) {
  const std::int64_t cols = matrix.cols();
  require_memory(static_cast<double>(matrix.stored()) * (sizeof(Real) + 4), "the data's copy by columns");
  const std::int64_t n_parts = std::clamp<std::int64_t>(matrix.stored() / (2 * cols + (1 << 15)), 1, run.threads());
  Buffer<std::int32_t> places(n_parts * cols);
  const auto for_entries = [&](const auto& visit) {
    run.for_each(n_parts, [&](std::int64_t part, int thread) {
      data::SparseEntries entries(matrix);
      StopPoll poll(run, thread);
      const auto row_cost = static_cast<std::int64_t>(data::mean_row_size(matrix));
      std::int32_t* own = places.data() + (part * cols);
      const std::int64_t end = matrix.rows() * (part + 1) / n_parts;
      for (std::int64_t row = matrix.rows() * part / n_parts; row < end && !poll.after(row_cost); ++row) {
        entries.for_each_unordered(row, [&](std::int64_t col, double value) { visit(row, col, value, own[col]++); });
      }
    });
  };
  for_entries([](std::int64_t /*row*/, std::int64_t /*col*/, double /*value*/, std::int32_t /*place*/) {});

  const auto copy = std::make_shared<SparseRows<Real>>();
  copy->offsets = Buffer<std::int64_t>(cols + 1);
  std::int64_t* offsets = copy->offsets.data();
  run.for_ranges(cols, grain_for(n_parts), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t part = 0; part < n_parts; ++part) {
      for (std::int64_t col = begin; col < end; ++col) {
        offsets[col + 1] += std::exchange(places[(part * cols) + col], static_cast<std::int32_t>(offsets[col + 1]));
      }
    }
  });
  std::partial_sum(offsets, offsets + cols + 1, offsets);
  copy->indices = Buffer<std::int32_t>(offsets[cols]);
  copy->values = Buffer<Real>(offsets[cols]);
  for_entries([offsets, indices = copy->indices.data(), values = copy->values.data()](
                  std::int64_t row, std::int64_t col, double value, std::int32_t place) {
    indices[offsets[col] + place] = static_cast<std::int32_t>(row);
    values[offsets[col] + place] = static_cast<Real>(value);
  });
  return {copy->view(matrix.rows()), copy};
}

OwnedFeatures transpose_stored(const SparseView& /*sparse*/, const DataMatrix& matrix, Run& run) {
  return matrix.holds_floats() ? transpose_sparse<float>(matrix, run) : transpose_sparse<double>(matrix, run);
}

}  // namespace

DataMatrix DataMatrix::transposed(Run& run) const {
  if (columns_) return *columns_;
  OwnedFeatures owned =
      std::visit([&](const auto& view) { return transpose_stored(view, *this, run); }, features_.view());
  DataMatrix result(owned.features);
  result.storage_ = std::move(owned.storage);
  return result;
}

}  // namespace parlearn::detail
