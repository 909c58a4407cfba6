#pragma once
// Keeping long vectors orthonormal.
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "linalg/dense_matrix.hpp"

namespace parlearn::detail::svd {

/// Takes from a block its parts along some orthonormal vectors, and returns them: a row for each of those vectors.
using Project = std::function<DenseMatrix<double>(MatrixView<double> block)>;

void fill_randomly(MatrixView<double> block, std::uint64_t seed, std::uint64_t key, Run& run);

/// What a block was before orthonormalize().
struct Remainder {
  DenseMatrix<double> parts;  ///< What `project` returned.
  DenseMatrix<double> gram;   ///< Of what was left.
};

/// Makes each column a unit vector that is orthogonal to the earlier ones and to what `project` removes. One that
/// depends on those is replaced at random; there must be room for it. The block's padding must be finite.
Remainder orthonormalize(MatrixView<double> block, const Project& project, std::uint64_t seed, std::uint64_t key,
                         Run& run);

/// The same for a matrix's columns from `first` on, given that those before are orthonormal.
void orthonormalize_from(MatrixView<double> vectors, std::int64_t first, std::uint64_t seed, Run& run);

/// left right, for a long `left`.
DenseMatrix<double> long_product(MatrixView<double> left, MatrixView<double> right, Run& run);

/// Orthonormal vectors, in panels of 8. A strip of rows has its panels side by side, so a pass reads one stream.
class PanelBasis {
 public:
  PanelBasis(std::int64_t size, std::int64_t capacity, Run& run);

  /// Stores a block from column `first` on, which is a multiple of 8, with zeros up to the next.
  void put(std::int64_t first, MatrixView<double> block);
  /// A Project for columns [first, last), both multiples of 8.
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
