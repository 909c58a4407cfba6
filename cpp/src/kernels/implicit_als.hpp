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
[[gnu::always_inline]] inline FourPartners four_from(const float* factors, const std::int32_t* partners,
                                                     const float* weights, std::int64_t left, W width) {
  FourPartners four;
  if (left >= 4) {
    four.weights = load_four(weights);
#pragma GCC unroll 4
    for (int at = 0; at < 4; ++at) four.rows[at] = factors + (partners[at] * width.floats());
  } else {
    four.weights = Vec4{weights[0], left > 1 ? weights[1] : 0, left > 2 ? weights[2] : 0, 0};
#pragma GCC unroll 4
    for (int at = 0; at < 4; ++at) four.rows[at] = factors + (partners[at < left ? at : 0] * width.floats());
  }
  return four;
}

// Goes on along the row as far as partner `limit`, adding the entries' part of A vector to `out`.
// For a Residual it adds their part of b - A vector instead, and their part of the objective to the row's loss.
template <bool Residual, class W>
void sweep_to(const float* factors, ImplicitRow& row, std::int64_t limit, bool prefetches, const float* vector,
              float* out, W width) {
  constexpr std::int64_t kPrefetchDistance = 8;
  const std::int32_t* partners = row.partners;
  const float* all_weights = row.weights;
  const std::int64_t count = row.count;
  const std::int64_t prefetch_end = prefetches ? row.readable - kPrefetchDistance - 3 : 0;
  // A local sum aliases nothing, so it stays in registers.
  alignas(64) float local[W::kFixed > 0 ? W::kFixed : 1];
  float* total = W::kFixed > 0 ? local : out;
  copy_row(out, total, width);
  double loss = row.loss;
  std::int64_t entry = row.next_entry;
  for (; entry < count && partners[entry] < limit; entry += 4) {
    if (entry < prefetch_end) {
#pragma GCC unroll 4
      for (int at = 0; at < 4; ++at)
        prefetch_row<0>(factors + (partners[entry + kPrefetchDistance + at] * width.floats()), width);
    }
    const FourPartners four = four_from(factors, partners + entry, all_weights + entry, count - entry, width);
    const Vec4 extras = four.weights > 0 ? four.weights - 1 : -four.weights;
    const Vec4 scores = four_dots(four, vector, width);
    if constexpr (Residual) {
      const Vec4 liked = four.weights > 0 ? Vec4{} + 1 : Vec4{};
      const Vec4 errors = liked - scores;  // taken first, since c and (c - 1) s may be large and nearly equal
      const Vec4 weights = liked + (extras * errors);
      const Vec4 terms = (weights * errors) - (liked * scores);
      const Vec4 halves = terms + pick<2, 3, 2, 3>(terms, terms);
      loss += halves[0] + halves[1];
      add_four(total, weights, four, width);
    } else {
      add_four(total, extras * scores, four, width);
    }
  }
  copy_row(total, out, width);
  row.next_entry = entry;
  row.loss = loss;
}

// Solves A x = b for each row, never forming A (Takacs, Pilaszy and Tikk, 2011). The preconditioner D is the
// eigenvalues plus the penalty. Since A >= D, no step's length is above 1.
template <class W>
struct ImplicitBatch {
  void solve() const {
    sweep<true>();
    bool active = false;
    for (std::int64_t index = 0; index < n_rows; ++index) active |= begin(index);
    for (int step = 0; step < options.max_steps && active; ++step) {
      sweep<false>();
      active = false;
      for (std::int64_t index = 0; index < n_rows; ++index) active |= rows[index].active && take_step(index);
    }
    for (ImplicitRow* row = rows; row < rows + n_rows; ++row) {
      row->loss -= double{options.relaxation} * (2 - options.relaxation) * row->gain;
    }
  }

  template <bool Residual>
  void sweep() const {
    const auto out = [&](std::int64_t index) { return Residual ? residual(index) : product(index); };
    for (std::int64_t index = 0; index < n_rows; ++index) {
      rows[index].next_entry = rows[index].active ? 0 : rows[index].count;
      for (std::int64_t at = 0; at < width.floats(); at += kLanes) store(out(index) + at, Vec{});
    }
    // A short row alone is still in the cache from the sweep before.
    const bool prefetches = Residual || n_rows > 1 || 2 * rows->count * width.floats() > kImplicitBlockFloats;
    const std::int64_t block = n_rows == 1 ? side.rows : 1 + (kImplicitBlockFloats / width.floats());
    for (std::int64_t first = 0; first < side.rows; first += block) {
      for (std::int64_t index = 0; index < n_rows; ++index) {
        if (index + 1 < n_rows) prefetch_entries(rows[index + 1]);
        ImplicitRow& row = rows[index];
        if (row.next_entry >= row.count) continue;
        sweep_to<Residual>(side.factors, row, first + block, prefetches, Residual ? row.x : direction(index),
                           out(index), width);
      }
    }
  }

  // The processor cannot foresee a jump to another row's entries.
  static void prefetch_entries(const ImplicitRow& row) {
    for (std::int64_t entry = row.next_entry; entry < row.count && entry < row.next_entry + (4 * kLineFloats);
         entry += kLineFloats) {
      __builtin_prefetch(row.partners + entry);
      __builtin_prefetch(row.weights + entry);
    }
  }

  // These two return whether the row needs another step.
  [[nodiscard]] bool begin(std::int64_t index) const {
    ImplicitRow& row = rows[index];
    row.loss += sum_along([&](std::int64_t at) { return diagonal(row, at) * load(row.x + at) * load(row.x + at); });
    row.norm = sum_along([&](std::int64_t at) {
      const Vec left = load(residual(index) + at) - (diagonal(row, at) * load(row.x + at));
      const Vec scaled = left / diagonal(row, at);
      store(residual(index) + at, left);
      store(direction(index) + at, scaled);
      return scaled * left;
    });
    row.active = row.norm > 0;
    return row.active;
  }

  [[nodiscard]] bool take_step(std::int64_t index) const {
    ImplicitRow& row = rows[index];
    float* search_direction = direction(index);
    float* image = product(index);
    const float curvature = sum_along([&](std::int64_t at) {
      const Vec whole = load(image + at) + (diagonal(row, at) * load(search_direction + at));
      store(image + at, whole);
      return whole * load(search_direction + at);
    });
    const float length = row.norm / curvature;
    row.active = length > 0 && length < 2;  // it is at most 1, unless a square has left float32's range
    if (!row.active) return false;
    add_scaled(row.x, options.relaxation * length, search_direction, width);
    row.gain += length * row.norm;

    const float norm = sum_along([&](std::int64_t at) {
      const Vec left = load(residual(index) + at) - (length * load(image + at));
      const Vec scaled = left / diagonal(row, at);
      store(residual(index) + at, left);
      store(image + at, scaled);
      return scaled * left;
    });
    const float beta = norm / row.norm;
    for (std::int64_t at = 0; at < width.floats(); at += kLanes)
      store(search_direction + at, load(image + at) + (beta * load(search_direction + at)));
    row.norm = norm;
    // The next step would gain its own length times `norm`, and lengths tend to grow towards 1.
    row.active = __builtin_sqrtf(length) * norm > options.tolerance * row.gain;
    return row.active;
  }

  // The sum of term(at) over a row's vectors.
  template <class Term>
  [[nodiscard, gnu::always_inline]] float sum_along(const Term& term) const {
    Vec total{};
    for (std::int64_t at = 0; at < width.floats(); at += kLanes) total += term(at);
    return sum(total);
  }

  [[nodiscard]] Vec diagonal(const ImplicitRow& row, std::int64_t at) const {
    const Vec plain = load(side.eigenvalues + at) + row.penalty;
    return plain < side.min_diagonal ? broadcast(side.min_diagonal) : plain;
  }
  [[nodiscard]] float* residual(std::int64_t index) const {
    return scratch + (kImplicitScratchRows * index * width.floats());
  }
  [[nodiscard]] float* direction(std::int64_t index) const { return residual(index) + width.floats(); }
  [[nodiscard]] float* product(std::int64_t index) const { return direction(index) + width.floats(); }

  ImplicitPartners side;
  ImplicitRow* rows;
  std::int64_t n_rows;
  ImplicitCgOptions options;
  float* scratch;
  W width;
};

inline void implicit_conjugate_gradient(const ImplicitPartners& side, ImplicitRow* rows, std::int64_t n_rows,
                                        ImplicitCgOptions options, float* scratch) {
  // A fixed width pays only while a row's sum fits in the registers.
  with_width<8 * kLanes>(side.stride, [&](auto width) {
    ImplicitBatch<decltype(width)>{side, rows, n_rows, options, scratch, width}.solve();
  });
}

inline void add_outer_products(const double* rows, std::int64_t count, std::int64_t stride, double* sums) {
  constexpr std::int64_t kRows = kRegisters / 4;  // of a register tile that is two vectors wide
  for (std::int64_t top = 0; top < stride; top += kRows) {
    for (std::int64_t left = 0; left < top + kRows; left += kLanes) {
      Doubles tile[2 * kRows] = {};
      for (const double* row = rows; row < rows + (count * stride); row += stride) {
#pragma GCC unroll 16
        for (std::int64_t at = 0; at < 2 * kRows; ++at) {
          tile[at] += row[top + (at / 2)] * load(row + left + (at % 2 * kDoubleLanes));
        }
      }
#pragma GCC unroll 16
      for (std::int64_t at = 0; at < 2 * kRows; ++at) {
        double* place = sums + ((top + (at / 2)) * stride) + left + (at % 2 * kDoubleLanes);
        store(place, load(place) + tile[at]);
      }
    }
  }
}

inline constexpr ImplicitAlsKernels kImplicitAlsKernels{implicit_conjugate_gradient, add_outer_products};

}  // namespace
}  // namespace parlearn::kernels
