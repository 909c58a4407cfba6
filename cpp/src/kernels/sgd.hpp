#pragma once
#include "kernels/factorization_api.hpp"
#include "kernels/rows.hpp"

namespace parlearn::kernels {
namespace {

// An SgdRow as two vectors: (squares, norm, bias), which a step changes, and (weight_decay), which it does not.
inline Vec4 changing_lanes(const SgdRow& row) { return load_four(&row); }
inline Vec4 fixed_lanes(const SgdRow& row) { return load_four(reinterpret_cast<const char*>(&row) + sizeof(Vec4)); }

// One step on e^2 / 2 + weight_decay (|p|^2 + |q|^2) / 2, from the old p and q; returns e^2.
// The penalty is taken implicitly: p = (p + step e q) / (1 + step weight_decay) = keep p + gain q.
// That has the same fixed point as the explicit step, and is stable for the large penalties of rare rows.
// Under Hogwild other threads may write q and its state meanwhile, and their updates may be lost.
template <bool Nonnegative, class W>
[[gnu::always_inline]] inline float sgd_step(float* p, Vec4& user, Vec4 user_decay, float* q, SgdRow& item,
                                             float rating, Vec4 rates, W width) {
  // Lanes: the user's factors and bias, then the item's.
  const Vec4 squares = pick<0, 1, 4, 5>(user, changing_lanes(item));
  const Vec4 own = pick<2, 3, 6, 7>(user, changing_lanes(item));
  const Vec4 weight_decay = pick<0, 1, 4, 5>(user_decay, fixed_lanes(item));
  const Vec4 other = pick<2, 3, 0, 1>(own, own);
  const Vec4 both = own + other;  // the sum of the norms, then of the biases

  // Steps come from earlier errors, so they need not wait for this one.
  const Vec4 adaptive_root = square_root(squares);
  const Vec4 limit = kStepLimitScale * pick<0, 0, 0, 0>(both, both);
  const Vec4 root = adaptive_root < limit ? limit : adaptive_root;
  const Vec4 inverse = 1 / (root + (rates * weight_decay));
  const Vec4 keep = root * inverse;

  const float product = dot(p, q, width);
  const float error = (rating - both[1]) - product;
  const Vec4 gain = error * (rates * inverse);
  const std::int64_t size = width.floats();
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < size; at += kLanes) {
    const Vec old_p = load(p + at);
    const Vec old_q = load_once(q + at);
    const Vec new_p = (gain[0] * old_q) + (keep[0] * old_p);
    const Vec new_q = (gain[2] * old_p) + (keep[2] * old_q);
    store(p + at, Nonnegative ? at_least_zero(new_p) : new_p);
    store(q + at, Nonnegative ? at_least_zero(new_q) : new_q);
  }

  const float squared = error * error;
  const Vec4 new_squares = squares + (squared * Vec4{kFactorAccumulationRate, kBiasAccumulationRate,
                                                     kFactorAccumulationRate, kBiasAccumulationRate});
  // |keep p + gain q|^2 needs no second look at the vectors. It shares its arithmetic with keep b + gain.
  const Vec4 kept = (keep * own) + (gain * ((product * Vec4{2, 0, 2, 0}) + Vec4{0, 1, 0, 1}));
  const Vec4 new_own = pick<0, 5, 2, 7>((keep * kept) + (gain * gain * other), kept);
  user = pick<0, 1, 4, 5>(new_squares, new_own);
  store_four(&item, pick<2, 3, 6, 7>(new_squares, new_own));
  return squared;
}

template <bool Nonnegative, class W>
double sgd_steps(const SgdBlock block, W width) {
  constexpr std::int64_t kPrefetchDistance = 14;
  const Vec4 rates{block.factor_rate, block.bias_rate, block.factor_rate, block.bias_rate};
  const detail::Entry* const end = block.entries + block.count;
  double loss = 0;
  for (const detail::Entry* entry = block.entries; entry < end;) {
    // A user's entries are consecutive. A local copy aliases nothing, so it stays in registers through them.
    const std::int32_t row = entry->row;
    float* const stored = block.user_factors + (row * width.floats());
    alignas(64) float local[W::kFixed > 0 ? W::kFixed : 1];
    float* const p = W::kFixed > 0 ? local : stored;
    if (W::kFixed > 0) copy_row(stored, p, width);
    SgdRow& state = block.users[row];
    Vec4 user = changing_lanes(state);
    const Vec4 weight_decay = fixed_lanes(state);
    for (; entry < end && entry->row == row; ++entry) {
      if (end - entry > kPrefetchDistance) {
        const detail::Entry ahead = entry[kPrefetchDistance];
        prefetch_row<1>(block.user_factors + (ahead.row * width.floats()), width);
        prefetch_row<1>(block.item_factors + (ahead.col * width.floats()), width);
        __builtin_prefetch(block.users + ahead.row, 1);
        __builtin_prefetch(block.items + ahead.col, 1);
      }
      loss += sgd_step<Nonnegative>(p, user, weight_decay, block.item_factors + (entry->col * width.floats()),
                                    block.items[entry->col], entry->value, rates, width);
    }
    store_four(&state, user);
    if (W::kFixed > 0) copy_row(p, stored, width);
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
