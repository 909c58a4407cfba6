#pragma once
// What is done to a strip of rows before and after it is scored: transposing, checking, and the parts of a softmax.
#include "kernels/dense_api.hpp"
#include "kernels/dense_dots.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace dense {

using LongBits = std::int64_t __attribute__((vector_size(sizeof(Vec))));

inline bool any_bit(LongBits bits) {
  std::int64_t all = 0;
  for (int lane = 0; lane < kDoubleLanes; ++lane) all |= bits[lane];
  return all != 0;
}

template <class Real>
bool all_below(const Real* values, std::int64_t count, Real limit) {
  using Vector = decltype(load(values));
  const auto signs = reinterpret_cast<LongBits>(-Vector{});
  const Vector limits = limit - Vector{};
  LongBits below = ~LongBits{};
  const auto check = [&](Vector lanes) {
    below &= reinterpret_cast<LongBits>(reinterpret_cast<Vector>(reinterpret_cast<LongBits>(lanes) & ~signs) < limits);
  };
  std::int64_t at = 0;
#pragma GCC unroll 4
  for (; at + kLanesOf<Real> <= count; at += kLanesOf<Real>) check(load(values + at));
  if (at < count) check(load_first<Real>(values + at, count - at));
  return !any_bit(~below);
}

inline bool rounds_to(const double* precise, const float* rounded, std::int64_t count) {
  std::int32_t differs = 0;
  for (std::int64_t at = 0; at < count; ++at) differs |= static_cast<float>(precise[at]) != rounded[at] ? 1 : 0;
  return differs == 0;
}

/// Packs the columns from `first` on, Count at a time while there are that many.
template <class Value, std::int64_t Count = 4, class Real>
bool pack_column_groups(const ColumnStrip& strip, std::int64_t first, Value limit, Real* out, std::int64_t out_stride) {
  const std::int64_t rows = strip.end - strip.begin;
  const auto column = [&](std::int64_t col) { return static_cast<const Value*>(strip.columns[col]) + strip.begin; };
  bool is_below = true;
  for (; first + Count <= strip.count; first += Count) {
    const Value* from[Count];
    const Value* ahead[Count];
    double center[Count];
    for (std::int64_t col = 0; col < Count; ++col) {
      // A column's run is too short for the processor to prefetch. After the last column comes the next strip.
      const std::int64_t next = first + col + smaller<std::int64_t>(8, strip.count);
      from[col] = column(first + col);
      ahead[col] = next < strip.count ? column(next) : column(next - strip.count) + rows;
      center[col] = strip.center != nullptr ? strip.center[first + col] : 0;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      if (row % (64 / sizeof(Value)) == 0) {
        for (std::int64_t col = 0; col < Count; ++col) __builtin_prefetch(ahead[col] + row);
      }
      Real values[Count];
#pragma GCC unroll 4
      for (std::int64_t col = 0; col < Count; ++col) values[col] = static_cast<Real>(from[col][row] - center[col]);
      __builtin_memcpy(out + (row * out_stride) + first, values, sizeof values);
    }
    for (std::int64_t col = 0; col < Count; ++col) is_below = all_below(from[col], rows, limit) && is_below;
  }
  if constexpr (Count > 1)
    return pack_column_groups<Value, Count / 2>(strip, first, limit, out, out_stride) && is_below;
  return is_below;
}

template <class Real>
bool pack_columns(const ColumnStrip& strip, double limit, Real* out, std::int64_t out_stride) {
  return strip.holds_floats ? pack_column_groups<float>(strip, 0, static_cast<float>(limit), out, out_stride)
                            : pack_column_groups<double>(strip, 0, limit, out, out_stride);
}

/// sums = (sums, if it `Adds`) + each of Count columns times its weight, in order.
template <class Value, std::int64_t Count, bool Adds>
bool add_columns(const ColumnStrip& strip, const std::int64_t* chosen, const double* weights, double limit,
                 double* sums) {
  const std::int64_t rows = strip.end - strip.begin;
  const Value* from[Count];
  Doubles weight[Count];
  for (std::int64_t col = 0; col < Count; ++col) {
    from[col] = static_cast<const Value*>(strip.columns[chosen[col]]) + strip.begin;
    weight[col] = weights[chosen[col]] - Doubles{};
  }
  // Rounding is monotonic, so the sum of the magnitudes is no less than any of them, and it keeps a NaN.
  Doubles magnitudes{};
  const auto add = [&](std::int64_t row, const auto& read) __attribute__((always_inline)) {
    Doubles total = Adds ? load(sums + row) : Doubles{};
    Doubles own{};
#pragma GCC unroll 4
    for (std::int64_t col = 0; col < Count; ++col) {
      const Doubles values = read(from[col] + row);
      const auto magnitude = reinterpret_cast<Doubles>(reinterpret_cast<LongBits>(values) & INT64_MAX);
      total = multiply_add(values, weight[col], total);
      own = col == 0 ? magnitude : own + magnitude;
    }
    magnitudes += own;
    store(sums + row, total);
  };
  std::int64_t row = 0;
  for (; row + kDoubleLanes <= rows; row += kDoubleLanes) add(row, [](const Value* at) { return load_as<double>(at); });
  if (row < rows) add(row, [&](const Value* at) { return load_first<double>(at, rows - row); });
  if (sum(magnitudes) < limit) return true;
  bool is_below = true;
  for (const Value* column : from) is_below = is_below && all_below(column, rows, static_cast<Value>(limit));
  return is_below;
}

/// Sums the columns that one lane of dots_tile does, in its order: the one after the whole vectors comes first.
template <class Value>
bool sum_lane(const ColumnStrip& strip, std::int64_t lane, const double* weights, double limit, double* sums) {
  const std::int64_t whole = strip.count / kDoubleLanes * kDoubleLanes;
  std::int64_t chosen[4];
  std::int64_t count = 0;
  if (whole + lane < strip.count) chosen[count++] = whole + lane;
  while (count < 4 && lane < whole) {
    chosen[count++] = lane;
    lane += kDoubleLanes;
  }
  if (count == 0) {
    __builtin_memset(sums, 0, kColumnDotRows * sizeof(double));
    return true;
  }
  constexpr decltype(&add_columns<Value, 1, false>) kStarts[] = {
      add_columns<Value, 1, false>, add_columns<Value, 2, false>, add_columns<Value, 3, false>,
      add_columns<Value, 4, false>};
  bool is_below = kStarts[count - 1](strip, chosen, weights, limit, sums);
  for (; lane + (3 * kDoubleLanes) < whole; lane += 4 * kDoubleLanes) {
    for (std::int64_t at = 0; at < 4; ++at) chosen[at] = lane + (at * kDoubleLanes);
    is_below = add_columns<Value, 4, true>(strip, chosen, weights, limit, sums) && is_below;
  }
  for (; lane < whole; lane += kDoubleLanes) {
    is_below = add_columns<Value, 1, true>(strip, &lane, weights, limit, sums) && is_below;
  }
  return is_below;
}

inline bool column_dots(const ColumnStrip& strip, const double* weights, const double* addend, double limit,
                        double* out) {
  alignas(64) double sums[kDoubleLanes][kColumnDotRows];
  bool is_below = true;
  for (std::int64_t lane = 0; lane < kDoubleLanes; ++lane) {
    const auto sum_of = strip.holds_floats ? sum_lane<float> : sum_lane<double>;
    is_below = sum_of(strip, lane, weights, limit, sums[lane]) && is_below;
  }
  const std::int64_t rows = strip.end - strip.begin;
  // The lanes are folded in halves, as sum_four does.
  for (std::int64_t half = kDoubleLanes / 2; half > 0; half /= 2) {
    for (std::int64_t lane = 0; lane < half; ++lane) {
      for (std::int64_t row = 0; row < rows; ++row) sums[lane][row] += sums[lane + half][row];
    }
  }
  if (addend == nullptr) {
    for (std::int64_t row = 0; row < rows; ++row) out[row] += sums[0][row];
  } else {
    const double start = *addend;
    for (std::int64_t row = 0; row < rows; ++row) out[row] = sums[0][row] + start;
  }
  return is_below;
}

inline std::int64_t first_largest(const double* values, std::int64_t count) {
  constexpr std::int64_t kStep = 2 * kDoubleLanes;
  double largest = values[0];
  std::int64_t at = 0;
  if (count >= kStep) {
    Doubles even = load(values + count - kStep);
    Doubles odd = load(values + count - kDoubleLanes);
    for (; at + kStep < count; at += kStep) {
      even = larger(load(values + at), even);
      odd = larger(load(values + at + kDoubleLanes), odd);
    }
    even = larger(even, odd);
    for (int lane = 0; lane < kDoubleLanes; ++lane) largest = larger(static_cast<double>(even[lane]), largest);
    for (at = 0; at + kStep < count; at += kStep) {
      const auto found = (load(values + at) == largest) | (load(values + at + kDoubleLanes) == largest);
      if (any_bit(reinterpret_cast<LongBits>(found))) break;
    }
  }
  // The first is among the next kStep. These selections compile without branches, which would be mispredicted.
  std::int64_t best = at;
  largest = values[at];
  for (const std::int64_t end = smaller(count, at + kStep); ++at < end;) {
    best += (at - best) * static_cast<std::int64_t>(values[at] > largest);
    largest = larger(values[at], largest);
  }
  return best;
}

/// exp(x) = 2^n exp(r), where r = x - n ln 2 is within 0.35 of 0. The Taylor series to r^13 is then within 5e-18.
inline Doubles exponential(Doubles power) {
  constexpr double kRounder = 0x1.8p52;         // adding it leaves the nearest integer in the low bits
  constexpr double kLn2High = 0x1.62e42feep-1;  // its products with n are exact
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  const auto all = [](double value) { return value - Doubles{}; };
  const Doubles shifted = multiply_add(power, all(0x1.71547652b82fep0), all(kRounder));
  const Doubles whole = shifted - kRounder;
  const Doubles rest = multiply_add(whole, all(-kLn2Low), multiply_add(whole, all(-kLn2High), power));
  double factorial = 6227020800;
  Doubles series = all(1 / factorial);
#pragma GCC unroll 13
  for (int degree = 13; degree > 0; --degree) {
    factorial /= degree;
    series = multiply_add(series, rest, all(1 / factorial));
  }
  using Unsigned = std::uint64_t __attribute__((vector_size(sizeof(Vec))));
  const Unsigned bits = reinterpret_cast<Unsigned>(series) + (reinterpret_cast<Unsigned>(shifted) << 52U);
  return power >= -708 ? reinterpret_cast<Doubles>(bits) : Doubles{};
}

inline void exponentiate(double* values, std::int64_t count) {
  std::int64_t at = 0;
  for (; at + kDoubleLanes <= count; at += kDoubleLanes) store(values + at, exponential(load(values + at)));
  if (at == count) return;
  const Doubles last = exponential(load_first<double>(values + at, count - at));
  for (std::int64_t lane = 0; lane < count - at; ++lane) values[at + lane] = last[lane];
}

}  // namespace dense
}  // namespace
}  // namespace parlearn::kernels
