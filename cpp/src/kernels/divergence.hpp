#pragma once
// The beta-divergences, and their multiplicative update (Fevotte and Idier, 2011).
#include "kernels/divergence_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace divergence {

template <class Real>
struct Format;
template <>
struct Format<float> {
  using Vector = Vec;
  using Word = std::uint32_t __attribute__((vector_size(sizeof(Vec))));
  static constexpr int kFractionBits = 23;
  static constexpr int kLogTerms = 5;
  static constexpr int kExpTerms = 7;
  static constexpr float kIntegerShift = 0x1.8p23F;  // a sum with it holds an integer in its low bits
  static constexpr float kLargestPower = 86;
  static constexpr float kMinPositive = 1e-37F;
};
template <>
struct Format<double> {
  using Vector = Doubles;
  using Word = std::uint64_t __attribute__((vector_size(sizeof(Vec))));
  static constexpr int kFractionBits = 52;
  static constexpr int kLogTerms = 10;
  static constexpr int kExpTerms = 13;
  static constexpr double kIntegerShift = 0x1.8p52;
  static constexpr double kLargestPower = 707;
  static constexpr double kMinPositive = 1e-307;
};

template <class Real>
using Register = typename Format<Real>::Vector;

inline constexpr double kLogOfTwo = 0.6931471805599453;

// To rounding, unlike exponential.hpp's. With value = 2^e m and m near 1, it is e log 2 + 2 atanh((m - 1) / (m + 1)).
// Values from 0 to kMinPositive count as that.
template <class Real>
[[gnu::always_inline]] inline Register<Real> logarithm(Register<Real> value) {
  using F = Format<Real>;
  using Vector = Register<Real>;
  using Word = typename F::Word;
  const auto bits_of = [](Real number) { return reinterpret_cast<Word>(number - Vector{}); };
  const Word bits = reinterpret_cast<Word>(larger(value, F::kMinPositive - Vector{}));
  const Word biased = (bits + (bits_of(1) - bits_of(static_cast<Real>(0.70710678)))) >> F::kFractionBits;
  const Word exponent = biased - (bits_of(1) >> F::kFractionBits);
  const auto mantissa = reinterpret_cast<Vector>(bits - (exponent << F::kFractionBits));
  const Vector whole = reinterpret_cast<Vector>(bits_of(F::kIntegerShift) + exponent) - F::kIntegerShift;
  const Vector argument = (mantissa - 1) / (mantissa + 1);
  const Vector square = argument * argument;
  Vector series = static_cast<Real>(2.0 / ((2 * F::kLogTerms) - 1)) - Vector{};
#pragma GCC unroll 16
  for (int term = F::kLogTerms - 2; term >= 0; --term) {
    series = (series * square) + static_cast<Real>(2.0 / ((2 * term) + 1));
  }
  return (whole * static_cast<Real>(kLogOfTwo)) + (argument * series);
}

// base^exponent = 2^n e^rest, with Taylor's series for the second. It saturates short of overflow and underflow.
template <class Real>
[[gnu::always_inline]] inline Register<Real> power(Register<Real> base, Real exponent) {
  using F = Format<Real>;
  using Vector = Register<Real>;
  using Word = typename F::Word;
  const Vector bound = F::kLargestPower - Vector{};
  const Vector argument = smaller(larger(exponent * logarithm<Real>(base), -bound), bound);
  const Vector shifted = (argument * static_cast<Real>(1 / kLogOfTwo)) + F::kIntegerShift;
  const Vector rest = argument - ((shifted - F::kIntegerShift) * static_cast<Real>(kLogOfTwo));
  Vector series = 1 - Vector{};
#pragma GCC unroll 16
  for (int term = F::kExpTerms; term > 0; --term) series = 1 + (series * (rest * static_cast<Real>(1.0 / term)));
  return reinterpret_cast<Vector>(reinterpret_cast<Word>(series) +
                                  (reinterpret_cast<Word>(shifted) << F::kFractionBits));
}

enum class Loss : std::uint8_t { kItakuraSaito, kKullbackLeibler, kOther };

// With q = x / y, d is y^beta (q^beta - 1 - beta (q - 1)) / (beta (beta - 1)), or the limit of that.
template <class Real, Loss Kind>
double terms_of(const DivergenceTerms<Real> terms) {
  using Vector = Register<Real>;
  const auto beta = static_cast<Real>(terms.beta);
  Vector total{};
  for (std::int64_t at = 0; at < terms.count; at += kLanesOf<Real>) {
    const Vector entry = load(terms.entries + at);
    const auto is_observed = entry >= 0;
    const Vector estimate = load(terms.estimates + at) + terms.offset;
    const Vector inverse = 1 / estimate;
    const Vector ratio = entry * inverse;
    Vector positive = Kind == Loss::kItakuraSaito ? inverse : 1 - Vector{};
    if constexpr (Kind == Loss::kOther) positive = power<Real>(estimate, beta - 1);
    store(terms.negative + at, is_observed ? ratio * positive : Vector{});
    store(terms.positive + at, is_observed ? positive : Vector{});
    if (!terms.sums_loss) continue;
    Vector loss;
    if constexpr (Kind == Loss::kItakuraSaito) {
      loss = (ratio - 1) - logarithm<Real>(ratio);
    } else if constexpr (Kind == Loss::kKullbackLeibler) {
      loss = estimate * ((ratio * logarithm<Real>(ratio)) - (ratio - 1));
    } else {
      const Vector raised = entry > 0 ? power<Real>(entry, beta) : Vector{};
      loss = raised - (positive * (estimate + (beta * (entry - estimate))));
    }
    total += is_observed ? loss : Vector{};
  }
  return double{sum(total)} / (Kind == Loss::kOther ? terms.beta * (terms.beta - 1) : 1);
}

template <class Real>
double terms(const DivergenceTerms<Real>& given) {
  if (given.beta == 0) return terms_of<Real, Loss::kItakuraSaito>(given);
  return given.beta == 1 ? terms_of<Real, Loss::kKullbackLeibler>(given) : terms_of<Real, Loss::kOther>(given);
}

// Calls visit(first coordinate, an array of zeros) for groups of up to four vectors, which can stay in registers.
template <class Real, class Visit>
[[gnu::always_inline]] inline void for_each_group(std::int64_t stride, const Visit& visit) {
  constexpr std::int64_t kStep = kLanesOf<Real>;
  for (std::int64_t first = 0; first < stride; first += 4 * kStep) {
    const std::int64_t left = (stride - first) / kStep;
    if (left == 1) {
      Register<Real> group[1]{};
      visit(first, group);
    } else if (left == 2) {
      Register<Real> group[2]{};
      visit(first, group);
    } else if (left == 3) {
      Register<Real> group[3]{};
      visit(first, group);
    } else {
      Register<Real> group[4]{};
      visit(first, group);
    }
  }
}

inline float sum_by_halves(Vec value) { return sum(value); }
inline double sum_by_halves(Doubles value) {
  using Pair = double __attribute__((vector_size(16)));
  Pair total{value[0], value[1]};
  for (int lane = 2; lane < kDoubleLanes; lane += 2) total += Pair{value[lane], value[lane + 1]};
  return total[0] + total[1];
}

template <class Real>
void dots(const IndexedRows<Real>& given, const Real* vector, Real* products) {
  const IndexedRows<Real> rows = given;
  for_each_group<Real>(rows.stride, [&](std::int64_t first, auto& group) {
    const Real* from = vector + first;
    for (auto& part : group) part = load(from), from += kLanesOf<Real>;
    for (std::int64_t at = 0; at < rows.count; ++at) {
      const Real* row = rows.matrix + (rows.indices[at] * rows.stride) + first;
      Register<Real> total{};
      for (const auto& part : group) total += part * load(row), row += kLanesOf<Real>;
      products[at] = sum_by_halves(total) + (first == 0 ? 0 : products[at]);
    }
  });
}

template <class Real>
void combine(const IndexedRows<Real>& given, const Real* weights, Real* total) {
  const IndexedRows<Real> rows = given;
  for_each_group<Real>(rows.stride, [&](std::int64_t first, auto& group) {
    for (std::int64_t at = 0; at < rows.count; ++at) {
      const Real* row = rows.matrix + (rows.indices[at] * rows.stride) + first;
      for (auto& part : group) part += weights[at] * load(row), row += kLanesOf<Real>;
    }
    Real* to = total + first;
    for (const auto& part : group) store(to, part), to += kLanesOf<Real>;
  });
}

// The multiplier u solves l2 w u^2 + (positive + l1) u = negative. Raised to the exponent, it cannot raise the
// majorising function. Extrapolation multiplies too, so that a value stays above 0.
template <class Real>
void update(const MultiplicativeRule<Real>& rule, const Real* negative, const Real* positive, Real* ahead,
            Real* result) {
  using Vector = Register<Real>;
  for (std::int64_t at = 0; at < rule.stride; at += kLanesOf<Real>) {
    const Vector start = load(ahead + at);
    const Vector floor = load(rule.floors + at);
    const Vector inverse = 1 / (load(positive + at) + rule.l1 + Format<Real>::kMinPositive);
    Vector multiplier = load(negative + at) * inverse;
    if (rule.l2 > 0) {
      const Vector radicand = 1 + (4 * (rule.l2 * start * multiplier) * inverse);
      multiplier *= 2 / (1 + power<Real>(radicand, 0.5));
    }
    if (rule.exponent != 1) multiplier = power<Real>(multiplier, rule.exponent);
    const Vector next = larger(start * multiplier, floor);
    const Vector last = load(result + at);
    const Vector high = larger(next, last);
    const Vector low = smaller(next, last);
    const Vector growth = smaller(1 + (rule.momentum * (high - low) / low), 2 - Vector{});
    store(result + at, next);
    store(ahead + at, floor > 0 ? larger(next > last ? next * growth : next / growth, floor) : Vector{});
  }
}

template <class Real>
inline constexpr DivergenceKernels<Real> kDivergenceKernels{terms<Real>, dots<Real>, combine<Real>, update<Real>};

}  // namespace divergence
}  // namespace
}  // namespace parlearn::kernels
