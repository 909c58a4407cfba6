#pragma once
// One row's weighted least squares, for implicit ALS.
#include "kernels/implicit_als_api.hpp"
#include "kernels/rows.hpp"

namespace parlearn::kernels {
namespace {

// Four entries share one horizontal sum, and one load and store of each total.
struct FourPartners {
  const float* rows[4];
  Vec4 weights;
};

template <class W>
[[gnu::always_inline]] inline Vec4 four_dots(const FourPartners& four, const float* vector, W width) {
  Vec sums[4];
#pragma GCC unroll 4
  for (int at = 0; at < 4; ++at) sums[at] = load(vector) * load(four.rows[at]);
  const std::int64_t size = width.floats();
#pragma GCC unroll 8
  for (std::int64_t first = kLanes; first < size; first += kLanes) {
    const Vec lanes = load(vector + first);
#pragma GCC unroll 4
    for (int at = 0; at < 4; ++at) sums[at] = multiply_add(lanes, load(four.rows[at] + first), sums[at]);
  }
  const auto interleave = [](Vec left, Vec right) {
    const Vec4 a = fold_to_four(left);
    const Vec4 b = fold_to_four(right);
    return pick<0, 4, 1, 5>(a, b) + pick<2, 6, 3, 7>(a, b);
  };
  const Vec4 low = interleave(sums[0], sums[1]);
  const Vec4 high = interleave(sums[2], sums[3]);
  return pick<0, 1, 4, 5>(low, high) + pick<2, 3, 6, 7>(low, high);
}

// total += the sum of weight * h
template <class W>
[[gnu::always_inline]] inline void add_four(float* total, Vec4 weights, const FourPartners& four, W width) {
  const std::int64_t size = width.floats();
#pragma GCC unroll 8
  for (std::int64_t first = 0; first < size; first += kLanes) {
    Vec lanes = load(total + first);
#pragma GCC unroll 4
    for (int at = 0; at < 4; ++at) lanes = multiply_add(broadcast(weights[at]), load(four.rows[at] + first), lanes);
    store(total + first, lanes);
  }
}

// Beyond the row's end, the four are filled up with entries of no weight.
template <class W>
[[gnu::always_inline]] inline FourPartners four_from(const ImplicitRow& problem, std::int64_t entry, W width) {
  FourPartners four;
  const std::int64_t left = problem.count - entry;
  if (left >= 4) {
    four.weights = *reinterpret_cast<const UnalignedVec4*>(problem.weights + entry);
#pragma GCC unroll 4
    for (int at = 0; at < 4; ++at) four.rows[at] = problem.factors + (problem.partners[entry + at] * width.floats());
  } else {
    const auto weight = [&](int at) { return at < left ? problem.weights[entry + at] : 0; };
    four.weights = Vec4{weight(0), weight(1), weight(2), 0};
#pragma GCC unroll 4
    for (int at = 0; at < 4; ++at) {
      four.rows[at] = problem.factors + (problem.partners[entry + (at < left ? at : 0)] * width.floats());
    }
  }
  return four;
}

// out = the sum of weigh(h.vector, p, c - 1) h over the row's partners h.
template <class W, class Weigh>
[[gnu::always_inline]] inline void sweep(const ImplicitRow problem, bool prefetches, const float* vector, float* out,
                                         W width, const Weigh& weigh) {
  constexpr std::int64_t kAhead = 8;
  const std::int64_t prefetch_end = prefetches ? problem.readable - kAhead - 3 : 0;
  // A local sum aliases nothing, so it stays in registers.
  alignas(64) float local[W::kFixed > 0 ? W::kFixed : 1];
  float* total = W::kFixed > 0 ? local : out;
  const std::int64_t size = width.floats();
#pragma GCC unroll 8
  for (std::int64_t at = 0; at < size; at += kLanes) store(total + at, Vec{});
  for (std::int64_t entry = 0; entry < problem.count; entry += 4) {
    if (entry < prefetch_end) {
#pragma GCC unroll 4
      for (int at = 0; at < 4; ++at) {
        prefetch_row<0>(problem.factors + (problem.partners[entry + kAhead + at] * size), width);
      }
    }
    const FourPartners four = four_from(problem, entry, width);
    const Vec4 liked = four.weights > 0 ? Vec4{} + 1 : Vec4{};
    const Vec4 extras = four.weights > 0 ? four.weights - 1 : -four.weights;
    add_four(total, weigh(four_dots(four, vector, width), liked, extras), four, width);
  }
  copy_row(total, out, width);
}

// The entries' part of the residual b - A x. Returns their part of the objective.
template <class W>
double residual_sweep(const ImplicitRow& problem, const float* row, float* residual, W width) {
  using Doubles4 = double __attribute__((vector_size(32)));
  Doubles4 loss{};
  sweep(problem, true, row, residual, width, [&](Vec4 scores, Vec4 liked, Vec4 extras) {
    const Vec4 errors = liked - scores;  // taken first, since c and (c - 1) s may be large and nearly equal
    const Vec4 weights = liked + (extras * errors);
    loss += __builtin_convertvector((weights * errors) - (liked * scores), Doubles4);
    return weights;
  });
  return (loss[0] + loss[1]) + (loss[2] + loss[3]);
}

// The entries' part of A d.
template <class W>
void product_sweep(const ImplicitRow& problem, const float* direction, float* product, W width) {
  constexpr std::int64_t kCachedFloats = 1 << 16;  // a shorter row is still in the cache from the sweep before
  sweep(problem, problem.count * width.floats() > kCachedFloats, direction, product, width,
        [](Vec4 scores, Vec4 /*liked*/, Vec4 extras) { return extras * scores; });
}

// The sum of term(at) over a row's vectors.
template <class W, class Term>
[[gnu::always_inline]] inline float sum_along(W width, const Term& term) {
  Vec total{};
  for (std::int64_t at = 0; at < width.floats(); at += kLanes) total += term(at);
  return sum(total);
}

// Solves A x = b, never forming A (Takacs, Pilaszy and Tikk, 2011). The preconditioner is the given diagonal D.
// Since A >= D, the objective is at most r'r / D above its minimum, where r is the residual.
template <class W>
double implicit_steps(const ImplicitRow& problem, ImplicitEffort effort, float* row, float* scratch, W width) {
  const float* diagonal = problem.diagonal;
  float* residual = scratch;
  float* inverse = scratch + width.floats();
  float* direction = scratch + (2 * width.floats());
  float* product = scratch + (3 * width.floats());

  double loss = residual_sweep(problem, row, residual, width);
  loss += sum_along(width, [&](std::int64_t at) { return load(diagonal + at) * load(row + at) * load(row + at); });
  float norm = sum_along(width, [&](std::int64_t at) {
    const Vec left = load(residual + at) - (load(diagonal + at) * load(row + at));
    const Vec scale = 1 / load(diagonal + at);
    store(residual + at, left);
    store(inverse + at, scale);
    store(direction + at, scale * left);
    return scale * left * left;
  });

  float gain = 0;
  for (int step = 0; step < effort.most_steps && norm > effort.tolerance * gain; ++step) {
    product_sweep(problem, direction, product, width);
    const float curvature = sum_along(width, [&](std::int64_t at) {
      const Vec whole = load(product + at) + (load(diagonal + at) * load(direction + at));
      store(product + at, whole);
      return whole * load(direction + at);
    });
    const float length = norm / curvature;
    if (!(length > 0 && length < 2)) break;  // it is at most 1, unless a square has left float32's range
    add_scaled(row, effort.relaxation * length, direction, width);
    gain += length * norm;

    const float next_norm = sum_along(width, [&](std::int64_t at) {
      const Vec left = load(residual + at) - (length * load(product + at));
      store(residual + at, left);
      return load(inverse + at) * left * left;
    });
    const float carry = next_norm / norm;
    for (std::int64_t at = 0; at < width.floats(); at += kLanes) {
      store(direction + at, (load(inverse + at) * load(residual + at)) + (carry * load(direction + at)));
    }
    norm = next_norm;
  }
  return loss - (double{effort.relaxation} * (2 - effort.relaxation) * gain);
}

inline double implicit_conjugate_gradient(const ImplicitRow& problem, ImplicitEffort effort, float* row,
                                          float* scratch) {
  // A fixed width pays only while a row's sum fits in the registers.
  return with_width<8 * kLanes>(problem.stride,
                                [&](auto width) { return implicit_steps(problem, effort, row, scratch, width); });
}

inline void add_outer_products(const double* rows, std::int64_t count, std::int64_t stride, double* sums) {
  using Doubles = double __attribute__((vector_size(4 * kLanes), aligned(8)));
  constexpr std::int64_t kHalf = kLanes / 2;
  constexpr std::int64_t kRows = kRegisters / 4;  // of a register tile that is two vectors wide
  for (std::int64_t top = 0; top < stride; top += kRows) {
    for (std::int64_t left = 0; left < top + kRows; left += kLanes) {
      Doubles tile[2 * kRows] = {};
      for (const double* row = rows; row < rows + (count * stride); row += stride) {
#pragma GCC unroll 16
        for (std::int64_t at = 0; at < 2 * kRows; ++at) {
          tile[at] += row[top + (at / 2)] * *reinterpret_cast<const Doubles*>(row + left + (at % 2 * kHalf));
        }
      }
#pragma GCC unroll 16
      for (std::int64_t at = 0; at < 2 * kRows; ++at) {
        *reinterpret_cast<Doubles*>(sums + ((top + (at / 2)) * stride) + left + (at % 2 * kHalf)) += tile[at];
      }
    }
  }
}

inline constexpr ImplicitAlsKernels kImplicitAlsKernels{implicit_conjugate_gradient, add_outer_products};

}  // namespace
}  // namespace parlearn::kernels
