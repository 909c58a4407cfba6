#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Inverts positive definite matrices in place, in n^3 operations that are nearly all matrix products. The bits do not
/// depend on the threads. An object keeps its scratch from one matrix to the next.
template <class Real>  // float or double
class SymmetricInverse {
 public:
  /// Reads the lower triangle, and writes the whole inverse. Each row must have room for a multiple of 16 entries,
  /// with zeros past its end. Returns the largest variance inflation factor, A_ii (A^-1)_ii, with which the rounding
  /// errors grow; or infinity if a pivot is not positive. Call it outside any team of this run.
  double invert(MatrixView<Real> matrix, Run& run);

 private:
  bool factor_pivot(std::int64_t band);
  void sweep_band(std::int64_t band, std::int64_t tile, Real* scratch);
  void update(std::int64_t tile_row, std::int64_t tile_col);
  void mirror(std::int64_t tile_row, std::int64_t tile_col);
  [[nodiscard]] std::int64_t size_of(std::int64_t tile) const;

  MatrixView<Real> matrix_;
  std::int64_t depth_ = 0;  // of the current band
  Buffer<Real> pivot_;      // [L', L^-1] for the pivot tile L L'
  Buffer<Real> strips_;     // -W' in strips of a register tile's height
  Buffer<Real> panels_;     // W in panels of its width
  Buffer<Real> scratch_;    // a tile for each thread
};

}  // namespace parlearn::detail
