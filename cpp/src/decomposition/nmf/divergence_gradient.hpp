#pragma once
// A "fixed row" is a row of the factor that is held fixed while the other is updated.
#include <array>
#include <functional>

#include "core/sparse_rows.hpp"
#include "decomposition/nmf/divergence.hpp"

namespace parlearn::detail::nmf {

/// The gradient of the divergence in one factor, from a copy of X that is laid out for either side.
template <class Real>
class DivergenceGradient {
 public:
  /// Is given a line, and the negative and positive parts of its gradient, padded as the factor's rows are.
  using Visit = std::function<void(std::int64_t, const Real*, const Real*)>;

  DivergenceGradient(const DivergenceProblem& problem, Run& run);

  /// Visits each line of a side, in parallel. A visit may change that line of the factor. Returns the divergence
  /// before any change, if the side is kH.
  double for_each_line(Side side, const Factors<Real>& factors, const Visit& visit);

 private:
  void pack();
  const Real* tile_entries(Side side, std::int64_t tile, std::int64_t first, std::int64_t count, Real* room) const;
  double add_tile(Side side, const Factors<Real>& factors, std::int64_t tile, std::int64_t begin, std::int64_t end,
                  Real* sums, Real* scratch) const;
  double over_tiles(Side side, const Factors<Real>& factors, const Real* fixed_sums, const Visit& visit);
  double over_nonzeros(Side side, const Factors<Real>& factors, const Real* fixed_sums, const Visit& visit);

  const DivergenceProblem& problem_;
  Run& run_;
  bool is_linear_;  // is the positive part the sum of all fixed rows, as for Kullback-Leibler with no missing entries?
  bool is_sparse_;
  SparseRows<Real> rows_;
  DataMatrix columns_;
  std::array<SparseView, 2> lines_;
  std::array<Buffer<Real>, 2> tiles_;  // by tile, fixed row, and line of the tile
  Buffer<Real> tile_sums_;
};

}  // namespace parlearn::detail::nmf
