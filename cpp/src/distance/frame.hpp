#pragma once
// Squared Euclidean distances from a float32 product, with bounds on their error.
//
// Rows are shifted into a Frame as they are read, so that offsets cost no precision and squares do not overflow.
// With N a shifted row's squared norm, as shift_rows or pack_rows gives it, and h = frame.half_norm(N), the tile
// (kernels/distance_tile.hpp) started at -h_y gives s = x . y - h_y. The true squared distance D then obeys
//
//     2 (h_x - s)  <=  D * scale^2  <=  2 (h_x - s) + frame.slack(N_x) + frame.slack(N_y)
//
// with room for a few more float32 roundings. So every y within squared distance T has s >= h_x - T * scale^2 / 2.
// This holds while both norms are below kLargestNorm, as they are for every row that the frame covers.
// Whatever the bounds leave open is for float64 to decide.
#include <cstdint>
#include <vector>

#include "kernels/distance_api.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

inline constexpr float kLargestNorm = 0x1p120F;

/// The matrix must be dense. With `unit`, its rows are read as scaled to length 1.
kernels::DenseRows dense_rows(const FeatureMatrix& matrix, bool unit = false);

class Frame {
 public:
  Frame() = default;
  /// Centres on the median of a few of the rows, which outliers do not move, and covers those few. There may be none.
  Frame(const kernels::DenseRows& rows, std::int64_t n_rows);

  /// Lowers the scale if one of these rows could reach kLargestNorm, and says whether it did.
  /// That takes a row 2^20 times as far out as the first few, at least.
  bool cover(const kernels::DenseRows& rows, const kernels::RowList& list);

  [[nodiscard]] kernels::Shift shift() const {
    return {origin_.data(), narrow_origin_.empty() ? nullptr : narrow_origin_.data(), scale_};
  }
  [[nodiscard]] double scale() const { return scale_; }
  [[nodiscard]] float half_norm(float norm) const { return 0.5F * (norm - (0.5F * slack(norm))); }
  [[nodiscard]] float slack(float norm) const { return (relative_slack_ * norm) + least_slack_; }
  /// slack(N) = relative_slack() * N + slack(0)
  [[nodiscard]] float relative_slack() const { return relative_slack_; }

 private:
  [[nodiscard]] double reach(const kernels::DenseRows& rows, const kernels::RowList& list) const;
  void scale_for(const kernels::DenseRows& rows, double reach);

  std::vector<double> origin_;
  std::vector<float> narrow_origin_;
  double scale_ = 1;
  float relative_slack_ = 0;
  float least_slack_ = 0;
};

}  // namespace parlearn::detail
