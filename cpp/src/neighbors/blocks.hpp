#pragma once
#include <cstdint>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "distance/frame.hpp"
#include "neighbors/kd_order.hpp"
#include "neighbors/sketcher.hpp"

namespace parlearn::detail {

/// The sketches of dense points, sorted into leaves and packed for the distance tile. Each leaf has its own
/// centre, so that the tile's error is small beside the distances in it, however far apart the clusters lie.
struct Blocks {
  static constexpr std::int64_t kLeafSize = 2 * kernels::kBlockRows;

  Blocks(const StoredPoints& stored, Matrix basis, Run& run);

  [[nodiscard]] std::int64_t width() const { return sketcher.width(); }
  [[nodiscard]] kernels::Shift shift_of(std::int64_t leaf) const { return {nullptr, centers.row(leaf), 1}; }

  const StoredPoints& points;
  Sketcher sketcher;
  KdOrder order;
  BoxTree<float> tree;
  Frame errors;  ///< Gives the half norms for rows of the sketches' width.
  Matrix centers;
  Buffer<float> panels;
  Buffer<float> half_norms;
  Buffer<double> lengths;  ///< For the cosine.

 private:
  void pack(std::int64_t leaf, const kernels::DenseRows& rows, const kernels::RowList& list, float* scratch);
};

}  // namespace parlearn::detail
