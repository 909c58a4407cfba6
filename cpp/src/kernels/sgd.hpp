#pragma once
#include "kernels/factorization_api.hpp"
#include "kernels/rows.hpp"

namespace parlearn::kernels {
namespace {

// One step on e^2 / 2 + shrink (|p|^2 + |q|^2) / 2, from the old p and q; returns e^2.
// The penalty is taken implicitly: p = (p + step e q) / (1 + step shrink).
// That has the same fixed point as the explicit step, and is stable for the large penalties of rare rows.
// Under Hogwild other threads may write q meanwhile, and their updates may be lost.
template <bool Nonnegative, class W>
[[gnu::always_inline]] inline float sgd_step(const SgdBlock& block, detail::Entry entry, Vec4 rates, W width) {
  float* p = block.user_factors + (entry.row * width.floats());
  float* q = block.item_factors + (entry.col * width.floats());
  SgdRow& user = block.users[entry.row];
  SgdRow& item = block.items[entry.col];
  const float product = dot(p, q, width);
  const float error = (entry.value - user.bias - item.bias) - product;
  const float squared = error * error;

  // Lanes: the user's factors and bias, then the item's. Steps come from earlier errors, so they need not wait.
  const Vec4 squares{user.squares[0], user.squares[1], item.squares[0], item.squares[1]};
  const Vec4 unguarded = square_root(squares);
  const Vec4 guard = (kNormGuard * (user.norm + item.norm)) - Vec4{};
  const Vec4 root = unguarded < guard ? guard : unguarded;
  const Vec4 inverse = 1 / (root + (rates * Vec4{user.shrink[0], user.shrink[1], item.shrink[0], item.shrink[1]}));
  const Vec4 keep = root * inverse;
  const Vec4 pull = error * (rates * inverse);
  const Vec4 new_squares = squares + (squared * Vec4{kFactorGain, kBiasGain, kFactorGain, kBiasGain});
  user.squares[0] = new_squares[0];
  user.squares[1] = new_squares[1];
  item.squares[0] = new_squares[2];
  item.squares[1] = new_squares[3];

  // |keep p + pull q|^2 needs no second look at the vectors. It shares its lanes' arithmetic with keep b + pull.
  const Vec4 own{user.norm, user.bias, item.norm, item.bias};
  const Vec4 kept = (keep * own) + (pull * Vec4{2 * product, 1, 2 * product, 1});
  const Vec4 norms = (keep * kept) + (pull * pull * Vec4{own[2], own[3], own[0], own[1]});
  user.bias = kept[1];
  item.bias = kept[3];
  user.norm = norms[0];
  item.norm = norms[2];

  const std::int64_t size = width.floats();
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < size; at += kLanes) {
    const Vec old_p = load(p + at);
    const Vec old_q = load(q + at);
    const Vec new_p = (keep[0] * old_p) + (pull[0] * old_q);
    const Vec new_q = (keep[2] * old_q) + (pull[2] * old_p);
    store(p + at, Nonnegative ? at_least_zero(new_p) : new_p);
    store(q + at, Nonnegative ? at_least_zero(new_q) : new_q);
  }
  return squared;
}

template <bool Nonnegative, class W>
double sgd_steps(const SgdBlock block, W width) {
  constexpr std::int64_t kAhead = 8;
  const Vec4 rates{block.factor_rate, block.bias_rate, block.factor_rate, block.bias_rate};
  // Neighbouring entries share a user and must wait for each other, so the halves alternate.
  const std::int64_t half = (block.count + 1) / 2;
  const auto entry_at = [&](std::int64_t turn) { return block.entries[(turn >> 1) + ((turn & 1) * half)]; };
  double loss = 0;
  for (std::int64_t turn = 0; turn < block.count; ++turn) {
    if (turn + kAhead < block.count) {
      const detail::Entry ahead = entry_at(turn + kAhead);
      prefetch_row<1>(block.user_factors + (ahead.row * width.floats()), width);
      prefetch_row<1>(block.item_factors + (ahead.col * width.floats()), width);
      __builtin_prefetch(block.users + ahead.row, 1);
      __builtin_prefetch(block.items + ahead.col, 1);
    }
    loss += sgd_step<Nonnegative>(block, entry_at(turn), rates, width);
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
