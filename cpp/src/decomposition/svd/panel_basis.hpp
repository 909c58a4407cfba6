#pragma once
// The Krylov basis of block_lanczos.cpp. Unlike lanczos::Basis it keeps no products A V, and its layout suits the
// full reorthogonalisation of narrow blocks.
#include <cstdint>
#include <functional>

#include "linalg/dense_matrix.hpp"

namespace parlearn::detail::svd {

/// Orthonormal vectors, in panels of 8. A strip of rows has its panels side by side, so a pass reads one stream.
class PanelBasis {
 public:
  PanelBasis(std::int64_t size, std::int64_t capacity, Run& run);

  /// Stores a block from column `first` on, which is a multiple of 8, with zeros up to the next.
  void put(std::int64_t first, MatrixView<double> block);
  /// project_out() for columns [first, last), both multiples of 8.
  [[nodiscard]] DenseMatrix<double> project(std::int64_t first, std::int64_t last, MatrixView<double> block) const;
  /// Replaces the columns from `first` on by their combinations, one for each column of `weights`.
  void rotate(std::int64_t first, MatrixView<double> weights);
  /// Writes those combinations to `out` instead.
  void combine(std::int64_t first, MatrixView<double> weights, MatrixView<double> out) const;

 private:
  using TakeStrip = std::function<void(std::int64_t begin, MatrixView<double> strip)>;

  [[nodiscard]] std::int64_t offset(std::int64_t begin, std::int64_t col) const;
  void put_strip(std::int64_t begin, std::int64_t first, MatrixView<double> strip);
  void for_combinations(std::int64_t first, MatrixView<double> weights, const TakeStrip& take) const;

  std::int64_t size_;
  std::int64_t capacity_;
  Run& run_;
  Buffer<double> values_;
};

}  // namespace parlearn::detail::svd
