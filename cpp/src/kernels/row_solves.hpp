#pragma once
// The pieces of one row's least squares, for ALS, CCD and fold-in.
#include "kernels/factorization_api.hpp"
#include "kernels/rows.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr std::int64_t kPartnersAhead = 8;

// Calls visit(entry, the partner's factors) along the row.
template <class W, class Visit>
[[gnu::always_inline]] inline void each_partner(const RowProblem& problem, W width, const Visit& visit) {
  const float* factors = problem.factors;
  const std::int32_t* partners = problem.partners;
  const std::int64_t count = problem.count;
  for (std::int64_t entry = 0; entry < count; ++entry) {
    if (entry + kPartnersAhead < count) {
      prefetch_row<0>(factors + (partners[entry + kPartnersAhead] * width.floats()), width);
    }
    visit(entry, factors + (partners[entry] * width.floats()));
  }
}

inline float target(const RowProblem& problem, std::int64_t entry) {
  return (problem.values[entry] * problem.scale) - problem.biases[problem.partners[entry]];
}

struct WeightSums {
  float total;
  double squares;
};

// out = sum of weight(entry, h.vector) h over the row's partners h.
template <class W, class Weight>
[[gnu::always_inline]] inline WeightSums weighted_sum(const RowProblem& problem, const float* vector, float* out,
                                                      W width, const Weight& weight_of) {
  // A local sum aliases nothing, so it stays in registers.
  alignas(64) float local[W::kFixed > 0 ? W::kFixed : 1];
  float* total = W::kFixed > 0 ? local : out;
  for (std::int64_t at = 0; at < width.floats(); at += kLanes) store(total + at, Vec{});
  WeightSums sums{0, 0};
  each_partner(problem, width, [&](std::int64_t entry, const float* partner) {
    const float weight = weight_of(entry, dot(partner, vector, width));
    add_scaled(total, weight, partner, width);
    sums.total += weight;
    sums.squares += weight * weight;
  });
  copy_row(total, out, width);
  return sums;
}

// Solves (H'H + penalty) x = H'targets from the present x, never forming H'H (Takacs, Pilaszy and Tikk, 2011).
// The bias is one more coordinate, whose partner is 1.
template <class W>
double conjugate_gradient_steps(const RowProblem& problem, const RowPenalty& penalty, RowCgOptions options, float* row,
                                float& bias, float* scratch, W width) {
  constexpr float kRelativeTolerance = 1e-12F;  // of the first squared residual: rounding level in float32
  const float free_bias = penalty.has_bias ? 1 : 0;
  float* residual = scratch;
  float* direction = scratch + width.floats();
  float* product = scratch + (2 * width.floats());

  const WeightSums errors =
      weighted_sum(problem, row, residual, width,
                   [&, start = bias](std::int64_t entry, float fit) { return (target(problem, entry) - start) - fit; });
  add_scaled(residual, -penalty.factors, row, width);
  float bias_residual = free_bias * (errors.total - (penalty.bias * bias));
  copy_row(residual, direction, width);
  float bias_direction = bias_residual;
  float norm = dot(residual, residual, width) + (bias_residual * bias_residual);
  const float tolerance = kRelativeTolerance * norm;

  for (int step = 0; step < options.steps && norm > tolerance; ++step) {
    const WeightSums fits = weighted_sum(problem, direction, product, width,
                                         [=](std::int64_t /*entry*/, float fit) { return fit + bias_direction; });
    add_scaled(product, penalty.factors, direction, width);
    const float bias_product = free_bias * (fits.total + (penalty.bias * bias_direction));
    const float curvature = dot(direction, product, width) + (bias_direction * bias_product);
    // With no penalty a short row is singular, and a direction of rounding error alone must not be followed.
    const float extent = dot(direction, direction, width) + (bias_direction * bias_direction);
    if (!(curvature > 1e-9F * extent)) break;
    const float length = norm / curvature;
    add_scaled(row, options.relaxation * length, direction, width);
    bias += options.relaxation * length * bias_direction;
    add_scaled(residual, -length, product, width);
    bias_residual -= length * bias_product;

    const float next_norm = dot(residual, residual, width) + (bias_residual * bias_residual);
    const float beta = next_norm / norm;
    for (std::int64_t at = 0; at < width.floats(); at += kLanes) {
      store(direction + at, load(residual + at) + (beta * load(direction + at)));
    }
    bias_direction = bias_residual + (beta * bias_direction);
    norm = next_norm;
  }
  return errors.squares;
}

inline double conjugate_gradient(const RowProblem& problem, const RowPenalty& penalty, RowCgOptions options, float* row,
                                 float* bias, float* scratch) {
  return with_width(problem.stride, [&](auto width) {
    return conjugate_gradient_steps(problem, penalty, options, row, *bias, scratch, width);
  });
}

inline double residuals(const RowProblem& problem, const float* row, float bias, float* out) {
  return with_width(problem.stride, [&](auto width) {
    double squares = 0;
    each_partner(problem, width, [&](std::int64_t entry, const float* partner) {
      const float residual = (target(problem, entry) - bias) - dot(partner, row, width);
      out[entry] = residual;
      squares += residual * residual;
    });
    return squares;
  });
}

// Adds entries [begin, end) to a register tile of the sums: kGramRows rows from `top`, one vector from `left`.
inline constexpr std::int64_t kGramRows = kRegisters / 2;
inline void add_to_tile(const RowProblem& problem, const float* block, const float* residuals, std::int64_t begin,
                        std::int64_t end, std::int64_t top, std::int64_t left, BlockSums& sums) {
  Vec gram[kGramRows] = {};
  Vec residual_dot{};
  Vec total{};
  for (std::int64_t entry = begin; entry < end; ++entry) {
    if (top + left == 0 && entry + (2 * kPartnersAhead) < problem.count) {
      __builtin_prefetch(block + (problem.partners[entry + (2 * kPartnersAhead)] * problem.stride));
    }
    const float* partner = block + (problem.partners[entry] * problem.stride);
    const Vec lanes = load(partner + left);
#pragma GCC unroll 16
    for (std::int64_t row = 0; row < kGramRows; ++row) gram[row] += partner[top + row] * lanes;
    residual_dot += residuals[entry] * lanes;
    total += lanes;
  }
  const auto add = [left](float* to, Vec value) { store(to + left, load(to + left) + value); };
#pragma GCC unroll 16
  for (std::int64_t row = 0; row < kGramRows; ++row) add(sums.gram[top + row], gram[row]);
  if (top == 0) {
    add(sums.residual_dot, residual_dot);
    add(sums.total, total);
  }
}

inline void block_sums(const RowProblem& problem, std::int64_t first, const float* residuals, BlockSums& sums) {
  constexpr std::int64_t kChunk = 256;  // entries whose lines stay in the first-level cache for every tile
  sums = BlockSums{};
  for (std::int64_t begin = 0; begin < problem.count; begin += kChunk) {
    const std::int64_t end = begin + kChunk < problem.count ? begin + kChunk : problem.count;
    for (std::int64_t top = 0; top < kBlockWidth; top += kGramRows) {
      for (std::int64_t left = 0; left < kBlockWidth; left += kLanes) {
        add_to_tile(problem, problem.factors + first, residuals, begin, end, top, left, sums);
      }
    }
  }
}

inline void apply_block_move(const RowProblem& problem, std::int64_t first, const float* move, float* residuals) {
  const float* block = problem.factors + first;
  for (std::int64_t entry = 0; entry < problem.count; ++entry) {
    residuals[entry] -= dot(block + (problem.partners[entry] * problem.stride), move, Width<kBlockWidth>{});
  }
}

}  // namespace
}  // namespace parlearn::kernels
