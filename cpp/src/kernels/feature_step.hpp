#pragma once
#include "kernels/factorization_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

// With h the partners' coordinates, the best w is (sum r h + w sum h^2) / (penalty + sum h^2).
inline double feature_step(const FeatureStep& step, std::int32_t first_row, std::int32_t end_row) {
  constexpr std::int64_t kStreamAhead = 512;
  const Partner* partners = step.partners;
  float* values = step.scratch;
  double fall = 0;
  for (std::int32_t row = first_row; row < end_row; ++row) {
    const std::int64_t count = step.offsets[row + 1] - step.offsets[row];
    const std::int32_t* indices = step.indices + step.offsets[row];
    float* residuals = step.residuals + step.offsets[row];
    const float moved = step.moved_feature[row];

    Vec4 pulls{};
    Vec4 squares{};
    std::int64_t entry = 0;
    for (; entry + 4 <= count; entry += 4) {
      __builtin_prefetch(indices + entry + kStreamAhead);
      __builtin_prefetch(residuals + entry + kStreamAhead, 1);
      const auto [change, value] = gather_pairs(partners, indices + entry);
      auto* place = reinterpret_cast<UnalignedVec4*>(residuals + entry);
      const Vec4 residual = *place - (moved * change);
      *place = residual;
      *reinterpret_cast<UnalignedVec4*>(values + entry) = value;
      pulls += residual * value;
      squares += value * value;
    }
    float pull = (pulls[0] + pulls[2]) + (pulls[1] + pulls[3]);
    float square = (squares[0] + squares[2]) + (squares[1] + squares[3]);
    for (; entry < count; ++entry) {
      const Partner partner = partners[indices[entry]];
      residuals[entry] -= moved * partner.change;
      values[entry] = partner.value;
      pull += residuals[entry] * partner.value;
      square += partner.value * partner.value;
    }

    const float old = step.feature[row];
    const float numerator = pull + (old * square);
    const float curvature = step.penalties[row] + square;
    float best = curvature > 0 ? numerator / curvature : 0;
    if (step.nonnegative && best < 0) best = 0;
    const float change = best - old;
    step.feature[row] = best;
    step.changes[row] = change;
    fall += change * ((2 * numerator) - (curvature * (old + best)));

    for (entry = 0; entry + kLanes <= count; entry += kLanes) {
      store(residuals + entry, load(residuals + entry) - (change * load(values + entry)));
    }
    for (; entry + 4 <= count; entry += 4) {
      *reinterpret_cast<UnalignedVec4*>(residuals + entry) -=
          change * *reinterpret_cast<UnalignedVec4*>(values + entry);
    }
    for (; entry < count; ++entry) residuals[entry] -= change * values[entry];
  }
  return fall;
}

}  // namespace
}  // namespace parlearn::kernels
