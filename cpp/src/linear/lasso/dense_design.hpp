#pragma once
#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/coordinate_api.hpp"
#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "linear/lasso/design.hpp"

namespace parlearn::detail {

/// Values are centred in double as they are read, so an offset costs no accuracy.
template <class Real>
class DenseDesign final : public Design {
 public:
  DenseDesign(ColumnStore& store, std::vector<double> weights, bool has_intercept, Run& run)
      : Design(store, std::move(weights), has_intercept) {
    set_moments(counted().moments(counted_weights(), run));
    centered_ = store.matrix().centered(means());
    if constexpr (std::is_same_v<Real, float>) {
      kernels_ = kernels::active().coordinate->floats;
    } else {
      kernels_ = kernels::active().coordinate->doubles;
    }
  }

  [[nodiscard]] ColumnPlace place(std::int32_t feature) const override {
    return {store().dense_start(feature), rows(), mean(feature)};
  }
  [[nodiscard]] double dot(const ColumnPlace& column, const double* image) const override {
    return kernels_.dot(values(column), column.shift, image, column.size);
  }
  void add(const ColumnPlace& column, double scale, double* image) const override {
    kernels_.add(values(column), column.shift, scale, weights(), image, column.size);
  }
  void correlate_all(const double* image, double* out, Run& run) const override {
    centered_.multiply_transposed(image, out, run);
  }

 private:
  static constexpr std::int64_t kTile = 48;    // columns on each side of a task
  static constexpr std::int64_t kDepth = 512;  // rows of them that are centred at once

  [[nodiscard]] const Real* values(const ColumnPlace& column) const {
    return store().template dense_values<Real>() + column.start;
  }

  void pack(Span<const ColumnPlace> columns, std::int64_t top, std::int64_t depth, const double* scales,
            double* out) const {
    std::fill_n(out, columns.size() * kDepth, 0.0);
    for (std::int64_t i = 0; i < columns.size(); ++i) {
      kernels_.add(values(columns[i]) + top, columns[i].shift, 1, scales == nullptr ? nullptr : scales + top,
                   out + (i * kDepth), depth);
    }
  }

  void multiply_columns(const std::vector<ColumnPlace>& columns, std::int64_t first, MatrixView<double> gram,
                        Run& run) const override {
    std::vector<std::pair<std::int64_t, std::int64_t>> corners;
    for (std::int64_t row = first; row < gram.rows(); row += kTile) {
      for (std::int64_t col = 0; col < std::min(gram.rows(), row + kTile); col += kTile) corners.emplace_back(row, col);
    }
    std::vector<Buffer<double>> scratch(run.threads());
    run.for_each(static_cast<std::int64_t>(corners.size()), [&](std::int64_t task, int thread) {
      if (scratch[thread].empty()) scratch[thread] = Buffer<double>(kTile * ((2 * kDepth) + kTile));
      double* const left = scratch[thread].data();
      double* const right = left + (kTile * kDepth);
      double* const tile = right + (kTile * kDepth);
      const auto [row, col] = corners[task];
      const std::int64_t height = std::min(kTile, gram.rows() - row);
      const std::int64_t width = std::min(kTile, gram.rows() - col);
      for (std::int64_t top = 0; top < rows() && !run.stopping(thread); top += kDepth) {
        const std::int64_t depth = std::min(kDepth, rows() - top);
        pack({columns.data() + row, height}, top, depth, weights(), left);
        pack({columns.data() + col, width}, top, depth, nullptr, right);
        kernels::active().dense->double_dots({left, kDepth, height, right, kDepth, width, depth, tile, kTile});
        for (std::int64_t i = 0; i < height; ++i) {
          double* const sums = gram.row(row + i) + col;
          for (std::int64_t j = 0; j < width; ++j) sums[j] = (top == 0 ? 0 : sums[j]) + tile[(i * kTile) + j];
        }
      }
    });
  }

  kernels::ShiftedColumnKernels<Real> kernels_{};
  DataMatrix centered_;
};

}  // namespace parlearn::detail
