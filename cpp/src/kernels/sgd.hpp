#pragma once
#include "kernels/factorization_api.hpp"
#include "kernels/rows.hpp"

namespace parlearn::kernels {
namespace {

// An SgdRow as two vectors: (squares, norm, bias), which a step changes, and (weight_decay), which it does not.
inline Vec4 changing_lanes(const SgdRow& row) { return load_four(&row); }
inline Vec4 fixed_lanes(const SgdRow& row) { return load_four(reinterpret_cast<const char*>(&row) + sizeof(Vec4)); }

// What is left of a step once its error is known: p = keep[0] p + gain[0] q, and q = keep[2] q + gain[2] p.
struct SgdMove {
  float* p;
  float* q;
  Vec4 keep;
  Vec4 gain;
  float squared_error;
};

// Begins a step on e^2 / 2 + weight_decay (|p|^2 + |q|^2) / 2, and updates all but the factors.
// The penalty is taken implicitly: p = (p + step e q) / (1 + step weight_decay) = keep p + gain q.
// That has the same fixed point as the explicit step, and is stable for the large penalties of rare rows.
// Under Hogwild other threads may write q and its state meanwhile, and their updates may be lost.
template <class W>
[[gnu::always_inline]] inline SgdMove begin_sgd_step(const SgdBlock& block, detail::Entry entry, Vec4 rates, W width) {
  float* const p = block.user_factors + (entry.row * width.floats());
  float* const q = block.item_factors + (entry.col * width.floats());
  SgdRow& user = block.users[entry.row];
  SgdRow& item = block.items[entry.col];
  // Lanes: the user's factors and bias, then the item's.
  const Vec4 squares = pick<0, 1, 4, 5>(changing_lanes(user), changing_lanes(item));
  const Vec4 own = pick<2, 3, 6, 7>(changing_lanes(user), changing_lanes(item));
  const Vec4 weight_decay = pick<0, 1, 4, 5>(fixed_lanes(user), fixed_lanes(item));
  const Vec4 other = pick<2, 3, 0, 1>(own, own);
  const Vec4 both = own + other;  // the sum of the norms, then of the biases

  // Steps come from earlier errors, so they need not wait for this one.
  const Vec4 adaptive_root = square_root(squares);
  const Vec4 limit = kStepLimitScale * pick<0, 0, 0, 0>(both, both);
  const Vec4 root = adaptive_root < limit ? limit : adaptive_root;
  const Vec4 inverse = 1 / (root + (rates * weight_decay));
  const Vec4 keep = root * inverse;

  const float product = dot(p, q, width);
  const float error = (entry.value - both[1]) - product;
  const Vec4 gain = error * (rates * inverse);

  const float squared = error * error;
  const Vec4 new_squares = squares + (squared * Vec4{kFactorAccumulationRate, kBiasAccumulationRate,
                                                     kFactorAccumulationRate, kBiasAccumulationRate});
  // |keep p + gain q|^2 needs no second look at the vectors. It shares its arithmetic with keep b + gain.
  const Vec4 kept = (keep * own) + (gain * ((product * Vec4{2, 0, 2, 0}) + Vec4{0, 1, 0, 1}));
  const Vec4 new_own = pick<0, 5, 2, 7>((keep * kept) + (gain * gain * other), kept);
  store_four(&user, pick<0, 1, 4, 5>(new_squares, new_own));
  store_four(&item, pick<2, 3, 6, 7>(new_squares, new_own));
  return {p, q, keep, gain, squared};
}

// Moves the factors, and prefetches the rows of a later entry.
template <bool Nonnegative, class W>
[[gnu::always_inline]] inline void finish_sgd_step(const SgdBlock& block, const SgdMove& move, detail::Entry later,
                                                   W width) {
  prefetch_row<1>(block.user_factors + (later.row * width.floats()), width);
  __builtin_prefetch(block.users + later.row, 1);
  prefetch_row<1>(block.item_factors + (later.col * width.floats()), width);
  __builtin_prefetch(block.items + later.col, 1);
  const std::int64_t size = width.floats();
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < size; at += kLanes) {
    const Vec old_p = load_once(move.p + at);
    const Vec old_q = load_once(move.q + at);
    const Vec new_p = (move.gain[0] * old_q) + (move.keep[0] * old_p);
    const Vec new_q = (move.gain[2] * old_p) + (move.keep[2] * old_q);
    store(move.p + at, Nonnegative ? at_least_zero(new_p) : new_p);
    store(move.q + at, Nonnegative ? at_least_zero(new_q) : new_q);
  }
}

// A step is a chain of product, error and update, and the same user's next step must wait for its end. Entries from
// the two halves of a block seldom share a row, so their chains overlap. The result is that of one step after another.
template <bool Nonnegative, class W>
double sgd_steps(const SgdBlock block, W width) {
  constexpr std::int64_t kPrefetchDistance = 4;
  const Vec4 rates{block.factor_rate, block.bias_rate, block.factor_rate, block.bias_rate};
  const std::int64_t half = (block.count + 1) / 2;
  const detail::Entry* const end = block.entries + block.count;
  double loss = 0;
  for (const detail::Entry* entry = block.entries; entry < block.entries + half; ++entry) {
    const std::int64_t left = end - entry;
    if (left > half && entry->row != entry[half].row && entry->col != entry[half].col) {
      const detail::Entry* const later = left > half + kPrefetchDistance ? entry + kPrefetchDistance : entry;
      const SgdMove first = begin_sgd_step(block, entry[0], rates, width);
      const SgdMove second = begin_sgd_step(block, entry[half], rates, width);
      finish_sgd_step<Nonnegative>(block, first, later[0], width);
      finish_sgd_step<Nonnegative>(block, second, later[half], width);
      loss += first.squared_error + second.squared_error;
      continue;
    }
    for (std::int64_t at = 0; at < left && at <= half; at += half) {
      const SgdMove move = begin_sgd_step(block, entry[at], rates, width);
      finish_sgd_step<Nonnegative>(block, move, entry[at], width);
      loss += move.squared_error;
    }
  }
  return loss;
}

inline double sgd_block(const SgdBlock& block) {
  return with_width(block.stride, [&](auto width) {
    return block.nonnegative ? sgd_steps<true>(block, width) : sgd_steps<false>(block, width);
  });
}

}  // namespace
}  // namespace parlearn::kernels
