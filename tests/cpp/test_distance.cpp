#include <cmath>
#include <vector>

#include "check.hpp"
#include "core/dense.hpp"
#include "distance/frame.hpp"
#include "kernels/dispatch.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using kernels::kPanelRows;

template <class Real>
void check_frame(std::int64_t cols, double offset, double spread, bool unit) {
  constexpr std::int64_t kRows = 70;
  detail::Random random(cols, detail::Stream::kSynthetic);
  std::vector<Real> values(kRows * cols);
  for (Real& value : values) value = static_cast<Real>(offset + (spread * std::pow(random.normal(), 5)));
  const kernels::DenseRows rows = detail::dense_rows(MatrixView<const Real>(values.data(), kRows, cols), unit);
  const kernels::RowList all{nullptr, 0, kRows};
  detail::Frame frame(rows, kRows);
  frame.cover(rows, all);

  const kernels::DistanceKernels& table = *kernels::active().distance;
  detail::Matrix plain(kRows, cols);
  detail::Matrix scratch(kPanelRows, cols);
  std::vector<float> plain_norms(kRows);
  std::vector<float> panels(2 * kernels::kBlockRows * cols, 1);
  std::vector<float> packed_norms(2 * kernels::kBlockRows, 1);
  std::vector<double> wide(kRows * cols);
  table.shift_rows(rows, all, frame.shift(), plain.row(0), plain.stride(), plain_norms.data());
  table.pack_rows(rows, all, frame.shift(), scratch.row(0), panels.data(), packed_norms.data());
  table.widen_rows(rows, all, wide.data());
  CHECK(panels.back() == 0 && packed_norms.back() == 0);

  for (std::int64_t pair = 0; pair < kRows * kRows; ++pair) {
    const std::int64_t x = pair / kRows;
    const std::int64_t y = pair % kRows;
    float sum = -frame.half_norm(plain_norms[y]);
    double truth = 0;
    for (std::int64_t col = 0; col < cols; ++col) {
      sum += panels[(((x / kPanelRows * cols) + col) * kPanelRows) + (x % kPanelRows)] * plain.row(y)[col];
      truth += std::pow((wide[(x * cols) + col] - wide[(y * cols) + col]) * frame.scale(), 2);
    }
    const float lower = 2 * (frame.half_norm(packed_norms[x]) - sum);
    const float slack = frame.slack(packed_norms[x]) + frame.slack(plain_norms[y]);
    CHECK(lower <= truth && truth <= lower + slack);
    CHECK(unit || slack < 1e-3 * std::pow(1e3 * spread * frame.scale(), 2));
  }
}

TEST(distance_bounds_hold_at_any_offset_and_scale) {
  for (const std::int64_t cols : {1, 7, 16, 37}) {
    for (const bool unit : {false, true}) {
      check_frame<float>(cols, 1e6, 1, unit);
      check_frame<float>(cols, 0, 1e25, unit);
      check_frame<float>(cols, 0, 1e-25, unit);
      check_frame<double>(cols, 1.7e9, 1e-3, unit);
    }
  }
}

}  // namespace
}  // namespace parlearn::test
