#pragma once
#include "kernels/gibbs_api.hpp"
#include "kernels/row_solves.hpp"

namespace parlearn::kernels {
namespace {

inline float noise_share(float relaxation) { return __builtin_sqrtf(1 - (relaxation * relaxation)); }

// Draws `count` coordinates from `first` on, in turn. As in CCD, each move acts on the block's Gram matrix instead of
// on the residuals. Whatever does not depend on the earlier moves is worked out beforehand, in vector code.
inline void draw_block(const RowDraw& draw, std::int64_t first, std::int64_t count, BlockSums& sums, float* values,
                       float* moves) {
  alignas(64) float gain[kBlockWidth];
  alignas(64) float prior_pull[kBlockWidth];
  alignas(64) float jitter[kBlockWidth];
  const float share = noise_share(draw.relaxation);
  for (std::int64_t at = 0; at < kBlockWidth; ++at) gain[at] = sums.gram[at][at];
  for (std::int64_t at = 0; at < kBlockWidth; ++at) {
    const float prior = draw.prior_precisions[first + at];
    const float variance = 1 / (prior + (draw.rating_precision * gain[at]));
    gain[at] = draw.rating_precision * variance;
    prior_pull[at] = prior * variance * (draw.prior_means[first + at] - values[at]);
    jitter[at] = share * __builtin_sqrtf(variance) * draw.noise[first + at];
    moves[at] = 0;
  }
  const float overshoot = 1 - draw.relaxation;
  for (std::int64_t at = 0; at < count; ++at) {
    const float to_mean = (gain[at] * sums.residual_dot[at]) + prior_pull[at];
    const float move = (overshoot * to_mean) + jitter[at];
    draw.conditional_means[first + at] = values[at] + to_mean;
    values[at] += move;
    moves[at] = move;
    add_scaled(sums.residual_dot, -move, sums.gram[at], Width<kBlockWidth>{});
  }
}

inline void draw_bias(const RowDraw& draw, std::int64_t count, float* bias) {
  Vec lanes{};
  std::int64_t entry = 0;
  for (; entry + kLanes <= count; entry += kLanes) lanes += load(draw.residuals + entry);
  float total = sum(lanes);
  for (; entry < count; ++entry) total += draw.residuals[entry];
  const std::int64_t at = draw.n_factors;
  const float prior = draw.prior_precisions[at];
  const float variance = 1 / (prior + (draw.rating_precision * static_cast<float>(count)));
  const float to_mean = variance * ((draw.rating_precision * total) + (prior * (draw.prior_means[at] - *bias)));
  const float move =
      ((1 - draw.relaxation) * to_mean) + (noise_share(draw.relaxation) * __builtin_sqrtf(variance) * draw.noise[at]);
  draw.conditional_means[at] = *bias + to_mean;
  *bias += move;
  for (entry = 0; entry < count; ++entry) draw.residuals[entry] -= move;
}

inline double draw_row(const RowProblem& problem, const RowDraw& draw, float* row, float* bias) {
  residuals(problem, row, *bias, draw.residuals);
  draw_bias(draw, problem.count, bias);
  BlockSums sums;
  alignas(64) float moves[kBlockWidth];
  for (std::int64_t first = 0; first < draw.n_factors; first += kBlockWidth) {
    const std::int64_t rest = draw.n_factors - first;
    block_sums(problem, first, draw.residuals, sums);
    draw_block(draw, first, rest < kBlockWidth ? rest : kBlockWidth, sums, row + first, moves);
    if (rest > kBlockWidth || draw.measures_error) apply_block_move(problem, first, moves, draw.residuals);
  }
  if (!draw.measures_error) return 0;
  Vec squares{};
  std::int64_t entry = 0;
  for (; entry + kLanes <= problem.count; entry += kLanes) {
    squares += load(draw.residuals + entry) * load(draw.residuals + entry);
  }
  double squared_error = sum(squares);
  for (; entry < problem.count; ++entry) squared_error += draw.residuals[entry] * draw.residuals[entry];
  return squared_error;
}

inline void draw_implicit(const ImplicitDraw& draw, std::int32_t first, std::int32_t end, const float* noise) {
  constexpr std::int64_t kChains = 4;  // of additions, since one would leave the multiplier waiting
  constexpr Width<kBlockWidth> kBlock{};
  const float share = noise_share(draw.relaxation);
  const float overshoot = 1 - draw.relaxation;
  const float* scales = draw.scales;
  float* row_residuals = draw.residuals;
  for (std::int64_t partner = first; partner < end; ++partner, noise += kBlockWidth) {
    const std::int32_t* rows = draw.rows + draw.offsets[partner];
    const std::int64_t count = draw.offsets[partner + 1] - draw.offsets[partner];
    if (count == 0) continue;
    alignas(64) float dots[kChains][kBlockWidth] = {};
    const auto add = [&](std::int64_t chain, std::int64_t row) {
      add_scaled(dots[chain], scales[row], row_residuals + (row * kBlockWidth), kBlock);
    };
    std::int64_t entry = 0;
    for (; entry + kChains <= count; entry += kChains) {
#pragma GCC unroll 4
      for (std::int64_t chain = 0; chain < kChains; ++chain) add(chain, rows[entry + chain]);
    }
    for (; entry < count; ++entry) add(0, rows[entry]);

    alignas(64) float moves[kBlockWidth];
    float* values = draw.coefficients + (partner * kBlockWidth);
    const float square_sum = draw.square_sums[partner];
    for (std::int64_t at = 0; at < kBlockWidth; ++at) {
      const float dot_sum = (dots[0][at] + dots[1][at]) + (dots[2][at] + dots[3][at]);
      const float prior = draw.coefficient_precisions[at];
      const float variance = 1 / (prior + (draw.residual_precisions[at] * square_sum));
      const float to_mean = variance * ((draw.residual_precisions[at] * dot_sum) - (prior * values[at]));
      moves[at] = (overshoot * to_mean) + (share * __builtin_sqrtf(variance) * noise[at]);
    }
    add_scaled(values, 1, moves, kBlock);
    for (entry = 0; entry < count; ++entry) {
      const std::int64_t row = rows[entry];
      add_scaled(row_residuals + (row * kBlockWidth), -scales[row], moves, kBlock);
    }
  }
}

inline constexpr GibbsKernels kGibbsKernels{draw_row, draw_implicit};

}  // namespace
}  // namespace parlearn::kernels
