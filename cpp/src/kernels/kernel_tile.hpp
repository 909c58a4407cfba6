#pragma once
// Tiles of a kernel matrix, and their weighted sums.
#include "kernels/exponential.hpp"
#include "kernels/kernel_svm_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

// So many rows of a panel stay in the second-level cache. Short sums also round less.
inline constexpr std::int64_t kKernelDepthBlock = 256;
inline constexpr int kVectorsInLine = 64 / sizeof(Vec);

template <class Real, int Vectors>
void dense_kernel_products(const KernelTile<Real>& tile, std::int64_t lane, std::int64_t begin, std::int64_t end) {
  using V = decltype(load(tile.panel));
  constexpr std::int64_t kStep = kLanesOf<Real>;
  const std::int64_t width = tile.width;
  for (std::int64_t first = 0; first < tile.count; first += kKernelTileStep) {
    const Real* rows[kKernelTileStep];
    const Real* next[kKernelTileStep];  // the next pieces, which are too short for the processor to prefetch
    const bool is_last = first + kKernelTileStep >= tile.count;
    const std::int64_t shift = is_last ? smaller(end - begin, tile.depth - end) : 0;
    for (int row = 0; row < kKernelTileStep; ++row) {
      const auto start_of = [&](std::int64_t at) { return tile.ids[smaller(at + row, tile.count - 1)] * tile.depth; };
      rows[row] = tile.values + start_of(first);
      next[row] = tile.values + start_of(is_last ? 0 : first + kKernelTileStep) + shift;
    }
    V sums[kKernelTileStep][Vectors] = {};
    const Real* panel = tile.panel + (begin * width) + lane;
    for (std::int64_t col = begin; col < end; ++col, panel += width) {
      if (col % (64 / sizeof(Real)) == 0) {
        for (const Real* row : next) __builtin_prefetch(row + col);
      }
      V lanes[Vectors];
#pragma GCC unroll 4
      for (int at = 0; at < Vectors; ++at) lanes[at] = load_once(panel + (at * kStep));
#pragma GCC unroll 6
      for (int row = 0; row < kKernelTileStep; ++row) {
        const V value = rows[row][col] - V{};
#pragma GCC unroll 4
        for (int at = 0; at < Vectors; ++at) sums[row][at] = multiply_add(value, lanes[at], sums[row][at]);
      }
    }
#pragma GCC unroll 6
    for (int row = 0; row < kKernelTileStep; ++row) {
#pragma GCC unroll 4
      for (int at = 0; at < Vectors; ++at) {
        Real* out = tile.out + ((first + row) * width) + lane + (at * kStep);
        store(out, begin == 0 ? sums[row][at] : sums[row][at] + load(out));
      }
    }
  }
}

template <class Real, int Vectors>
void sparse_kernel_products(const KernelTile<Real>& tile, std::int64_t lane) {
  using V = decltype(load(tile.panel));
  constexpr std::int64_t kStep = kLanesOf<Real>;
  for (std::int64_t row = 0; row < tile.count; ++row) {
    V sums[Vectors] = {};
    const std::int64_t end = tile.offsets[tile.ids[row] + 1];
    for (std::int64_t entry = tile.offsets[tile.ids[row]]; entry < end; ++entry) {
      const Real* lanes = tile.panel + (tile.slots[tile.columns[entry]] * tile.width) + lane;
      const V value = tile.values[entry] - V{};
#pragma GCC unroll 8
      for (int at = 0; at < Vectors; ++at) sums[at] = multiply_add(value, load(lanes + (at * kStep)), sums[at]);
    }
#pragma GCC unroll 8
    for (int at = 0; at < Vectors; ++at) store(tile.out + (row * tile.width) + lane + (at * kStep), sums[at]);
  }
}

// Covers the lanes from `lane` in groups of `Vectors`, and then of fewer.
template <class Real, int Vectors>
void dense_kernel_lanes(const KernelTile<Real>& tile, std::int64_t lane, std::int64_t begin, std::int64_t end) {
  constexpr std::int64_t kGroup = Vectors * kLanesOf<Real>;
  for (; lane + kGroup <= tile.width; lane += kGroup) dense_kernel_products<Real, Vectors>(tile, lane, begin, end);
  if constexpr (Vectors > kVectorsInLine) dense_kernel_lanes<Real, Vectors - kVectorsInLine>(tile, lane, begin, end);
}

template <class Real, int Vectors>
void sparse_kernel_lanes(const KernelTile<Real>& tile, std::int64_t lane) {
  constexpr std::int64_t kGroup = Vectors * kLanesOf<Real>;
  for (; lane + kGroup <= tile.width; lane += kGroup) sparse_kernel_products<Real, Vectors>(tile, lane);
  if constexpr (Vectors > kVectorsInLine) sparse_kernel_lanes<Real, Vectors - kVectorsInLine>(tile, lane);
}

template <class Real>
void multiply_kernel_tile(const KernelTile<Real>& tile) {
  if (tile.offsets != nullptr) {
    sparse_kernel_lanes<Real, kVectorsInLine == 1 ? 4 : 8>(tile, 0);
    return;
  }
  for (std::int64_t begin = 0; begin < tile.depth; begin += kKernelDepthBlock) {
    dense_kernel_lanes<Real, kRegisters / 8>(tile, 0, begin, smaller(begin + kKernelDepthBlock, tile.depth));
  }
}

// e^power, for a power of at most 0, to about an ulp of the power. Below -86 it stays at about 1e-38.
[[gnu::always_inline]] inline Vec kernel_exp(Vec power) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  const Vec bounded = larger(power, broadcast(-86));
  const Vec shifted = multiply_add(bounded, broadcast(1.44269504F), broadcast(kRounder));
  const Vec rest = multiply_add(shifted - kRounder, broadcast(-0.693147181F), bounded);
  constexpr float kFactorials[] = {720, 120, 24, 6, 2, 1, 1};
  Vec series = broadcast(1.0F / 5040);
#pragma GCC unroll 7
  for (const float factorial : kFactorials) series = multiply_add(series, rest, broadcast(1 / factorial));
  return reinterpret_cast<Vec>(reinterpret_cast<Bits>(series) + (reinterpret_cast<Bits>(shifted) << kMantissaBits));
}
[[gnu::always_inline]] inline Doubles kernel_exp(Doubles power) { return exp_of_negative(power); }

// tanh(x) = (1 - e) / (1 + e) with e = exp(-2 x), which cancels near 0, where the series takes over.
template <class V>
[[gnu::always_inline]] inline V kernel_tanh(V value) {
  const V size = value < 0 ? -value : value;
  const V decay = kernel_exp(-2 * size);
  const V square = size * size;
  const V series = size * (1 - (square * (5 - (2 * square)) / 15));
  const V result = 256 * size < 1 ? series : (1 - decay) / (1 + decay);
  return value < 0 ? -result : result;
}

template <class Real>
void apply_kernel(const KernelTile<Real>& tile, const KernelFunction& function) {
  using V = decltype(load(tile.panel));
  constexpr std::int64_t kStep = kLanesOf<Real>;
  const V gamma = static_cast<Real>(function.gamma) - V{};
  const V coef0 = static_cast<Real>(function.coef0) - V{};
  const std::int64_t width = tile.width;
  const std::int64_t size = tile.count * width;
  Real* const out = tile.out;
  if (function.kind == KernelKind::kRbf) {
    for (std::int64_t row = 0; row < tile.count; ++row) {
      const Real norm = tile.norms[tile.ids[row]];
      for (std::int64_t lane = 0; lane < width; lane += kStep) {
        Real* place = out + (row * width) + lane;
        const V negated = multiply_add(load(place), 2 - V{}, -norm - load(tile.lane_norms + lane));
        store(place, gamma * smaller(negated, V{}));
      }
    }
    // A loop of its own, so that more of the long chains overlap.
#pragma GCC unroll 4
    for (std::int64_t at = 0; at < size; at += kStep) store(out + at, kernel_exp(load(out + at)));
  } else if (function.kind == KernelKind::kSigmoid) {
    for (std::int64_t at = 0; at < size; at += kStep) {
      store(out + at, kernel_tanh(multiply_add(gamma, load(out + at), coef0)));
    }
  } else if (function.kind == KernelKind::kPolynomial) {
    const int degree = function.degree;
    for (std::int64_t at = 0; at < size; at += kStep) {
      V base = multiply_add(gamma, load(out + at), coef0);
      V result = 1 - V{};
      for (int rest = degree; rest > 0; rest /= 2, base *= base) {
        if (rest % 2 == 1) result *= base;
      }
      store(out + at, result);
    }
  }
}

template <class Real>
void add_kernel_dots(const Real* values, std::int64_t count, std::int64_t width, const double* weights, double* sums) {
  for (std::int64_t row = 0; row < count; ++row, values += width) {
    Doubles total{};
    for (std::int64_t lane = 0; lane < width; lane += kDoubleLanes) {
      total = multiply_add(load_doubles(values + lane), load(weights + lane), total);
    }
    sums[row] += sum(total);
  }
}

template <class Real, int Rows>
void add_kernel_rows(const Real* const* rows, const double* weights, std::int64_t count, std::int64_t begin,
                     std::int64_t end, double* sums) {
  for (; count >= Rows; count -= Rows, rows += Rows, weights += Rows) {
    const Real* from[Rows];
    Doubles factors[Rows];
    for (int row = 0; row < Rows; ++row) {
      from[row] = rows[row];
      factors[row] = weights[row] - Doubles{};
    }
    for (std::int64_t at = begin; at < end; at += kDoubleLanes) {
      Doubles total = load(sums + at);
#pragma GCC unroll 6
      for (int row = 0; row < Rows; ++row) total = multiply_add(factors[row], load_doubles(from[row] + at), total);
      store(sums + at, total);
    }
  }
  if constexpr (Rows > 1) add_kernel_rows<Real, 1>(rows, weights, count, begin, end, sums);
}

template <class Real>
inline constexpr KernelTileKernels<Real> kKernelTileKernels{multiply_kernel_tile<Real>, apply_kernel<Real>,
                                                            add_kernel_dots<Real>, add_kernel_rows<Real, 6>};

}  // namespace
}  // namespace parlearn::kernels
