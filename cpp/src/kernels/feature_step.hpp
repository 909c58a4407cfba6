#pragma once
// The scans of CCD++ over the residuals: a whole half-step, or only its sums where ranks must add them up first.
#include "kernels/factorization_api.hpp"
#include "kernels/feature_move.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

constexpr std::int64_t kResidualsAhead = 512;

inline double feature_step(const FeatureStep& step, std::int32_t first_row, std::int32_t end_row) {
  const Partner* partners = step.partners;
  float* values = step.scratch;
  double decrease = 0;
  for (std::int32_t row = first_row; row < end_row; ++row) {
    const std::int64_t count = step.offsets[row + 1] - step.offsets[row];
    const std::int32_t* indices = step.indices + step.offsets[row];
    float* residuals = step.residuals + step.offsets[row];
    const float moved = step.moved_feature[row];

    Vec4 residual_dots{};
    Vec4 squares{};
    std::int64_t entry = 0;
    for (; entry + 4 <= count; entry += 4) {
      __builtin_prefetch(indices + entry + kResidualsAhead);
      __builtin_prefetch(residuals + entry + kResidualsAhead, 1);
      const auto [change, value] = gather_pairs(partners, indices + entry);
      const Vec4 residual = load_four(residuals + entry) - (moved * change);
      store_four(residuals + entry, residual);
      store_four(values + entry, value);
      residual_dots += residual * value;
      squares += value * value;
    }
    float residual_dot = (residual_dots[0] + residual_dots[2]) + (residual_dots[1] + residual_dots[3]);
    float square = (squares[0] + squares[2]) + (squares[1] + squares[3]);
    for (; entry < count; ++entry) {
      const Partner partner = partners[indices[entry]];
      residuals[entry] -= moved * partner.change;
      values[entry] = partner.value;
      residual_dot += residuals[entry] * partner.value;
      square += partner.value * partner.value;
    }

    const FeatureMove move =
        feature_move(step.feature[row], residual_dot, square, step.penalties[row], step.nonnegative);
    const float change = move.change;
    step.feature[row] = move.best;
    step.changes[row] = change;
    decrease += move.decrease;

    for (entry = 0; entry + kLanes <= count; entry += kLanes) {
      store(residuals + entry, load(residuals + entry) - (change * load(values + entry)));
    }
    for (; entry + 4 <= count; entry += 4) {
      store_four(residuals + entry, load_four(residuals + entry) - (change * load_four(values + entry)));
    }
    for (; entry < count; ++entry) residuals[entry] -= change * values[entry];
  }
  return decrease;
}

inline void feature_sums(const FeatureSums& step, std::int32_t first_row, std::int32_t end_row) {
  const DeferredPartner* partners = step.partners;
  for (std::int32_t row = first_row; row < end_row; ++row) {
    const std::int64_t count = step.offsets[row + 1] - step.offsets[row];
    const std::int32_t* indices = step.indices + step.offsets[row];
    float* residuals = step.residuals + step.offsets[row];
    const float moved = step.moved_feature[row];
    const float change = step.changes[row];

    Vec4 residual_dots{};
    Vec4 squares{};
    std::int64_t entry = 0;
    for (; entry + 4 <= count; entry += 4) {
      __builtin_prefetch(indices + entry + kResidualsAhead);
      __builtin_prefetch(residuals + entry + kResidualsAhead, 1);
      const auto partner = [&](int lane) { return load_four(partners + indices[entry + lane]); };
      const Vec4 low = pick<0, 4, 1, 5>(partner(0), partner(1));
      const Vec4 high = pick<0, 4, 1, 5>(partner(2), partner(3));
      const Vec4 value =
          pick<0, 1, 4, 5>(pick<2, 6, 3, 7>(partner(0), partner(1)), pick<2, 6, 3, 7>(partner(2), partner(3)));
      const Vec4 residual =
          load_four(residuals + entry) - (change * pick<2, 3, 6, 7>(low, high)) - (moved * pick<0, 1, 4, 5>(low, high));
      store_four(residuals + entry, residual);
      residual_dots += residual * value;
      squares += value * value;
    }
    float residual_dot = (residual_dots[0] + residual_dots[2]) + (residual_dots[1] + residual_dots[3]);
    float square = (squares[0] + squares[2]) + (squares[1] + squares[3]);
    for (; entry < count; ++entry) {
      const DeferredPartner partner = partners[indices[entry]];
      residuals[entry] -= (change * partner.earlier_value) + (moved * partner.change);
      residual_dot += residuals[entry] * partner.value;
      square += partner.value * partner.value;
    }
    step.residual_dots[row] = residual_dot;
    step.squares[row] = square;
  }
}

}  // namespace
}  // namespace parlearn::kernels
