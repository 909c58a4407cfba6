#pragma once
// One row's weighted least squares, for implicit ALS.
#include "kernels/implicit_als_api.hpp"
#include "kernels/rows.hpp"

namespace parlearn::kernels {
namespace {

// The products of four rows with a vector, which share one horizontal sum.
template <class W>
[[gnu::always_inline]] inline Vec4 four_dots(const float* const* rows, const float* vector, W width) {
  // A long row gets two chains of additions, since four in all would leave the multiplier waiting.
  constexpr int kChains = W::kFixed == 0 && kLanes < kLineFloats ? 2 : 1;
  Vec sums[4 * kChains];
#pragma GCC unroll 8
  for (int at = 0; at < 4 * kChains; ++at) {
    sums[at] = load(vector + (at / 4 * kLanes)) * load(rows[at % 4] + (at / 4 * kLanes));
  }
  const std::int64_t size = width.floats();
#pragma GCC unroll 8
  for (std::int64_t first = kChains * kLanes; first < size; first += kChains * kLanes) {
#pragma GCC unroll 8
    for (int at = 0; at < 4 * kChains; ++at) {
      const std::int64_t col = first + (at / 4 * kLanes);
      sums[at] = multiply_add(load(vector + col), load(rows[at % 4] + col), sums[at]);
    }
  }
  const auto fold = [&](int at) {
    return fold_to_four(kChains == 1 ? sums[at] : sums[at] + sums[(4 * (kChains - 1)) + at]);
  };
  const auto interleave = [](Vec4 a, Vec4 b) { return pick<0, 4, 1, 5>(a, b) + pick<2, 6, 3, 7>(a, b); };
  const Vec4 low = interleave(fold(0), fold(1));
  const Vec4 high = interleave(fold(2), fold(3));
  return pick<0, 1, 4, 5>(low, high) + pick<2, 3, 6, 7>(low, high);
}

// Some of a row's entries, whose partners stay in the first-level cache. Each stage of a sweep goes over the whole
// chunk, so that no entry waits for the latency of the stage before.
struct EntryChunk {
  static constexpr std::int64_t kMaxEntries = 32;
  static constexpr std::int64_t kMaxFloats = 2048;

  std::int64_t count;
  const float* rows[kMaxEntries];
  const float* upcoming[kMaxEntries];  // the rows to prefetch meanwhile
  float weights[kMaxEntries];
  float values[kMaxEntries];  // first the scores, and then the multipliers of the rows
};

// total += the sum of value * row, from column `first` on, in panels whose sums stay in registers.
// It prefetches the odd cache lines of the upcoming rows.
template <bool Prefetches, std::int64_t Vectors = 8, class W>
[[gnu::always_inline]] inline void add_rows(const EntryChunk& chunk, float* total, std::int64_t first, W width) {
  for (; first + (Vectors * kLanes) <= width.floats(); first += Vectors * kLanes) {
    Vec sums[Vectors];
#pragma GCC unroll 8
    for (std::int64_t at = 0; at < Vectors; ++at) sums[at] = load_once(total + first + (at * kLanes));
    for (std::int64_t entry = 0; entry < chunk.count; ++entry) {
      const Vec value = broadcast(chunk.values[entry]);
      const float* row = chunk.rows[entry] + first;
#pragma GCC unroll 8
      for (std::int64_t at = 0; at < Vectors; ++at) {
        sums[at] = multiply_add(value, load(row + (at * kLanes)), sums[at]);
        if (Prefetches && at * kLanes % (2 * kLineFloats) == kLineFloats) {
          __builtin_prefetch(chunk.upcoming[entry] + first + (at * kLanes));
        }
      }
    }
#pragma GCC unroll 8
    for (std::int64_t at = 0; at < Vectors; ++at) store(total + first + (at * kLanes), sums[at]);
  }
  if constexpr (Vectors * kLanes > kLineFloats) add_rows<Prefetches, Vectors / 2>(chunk, total, first, width);
}

// What a sweep adds up. In each case it is the part that comes from the row's entries.
enum class ImplicitSweep : std::uint8_t {
  kResidual,   // b - A vector, in `out`; the objective, in the row's loss; and the curvature
  kProduct,    // A vector, in `out`
  kCurvature,  // vector' A vector, in the row's curvature, at half the cost of a product
};

// Goes on along the row as far as partner `limit`, in groups of four entries, so that the bits do not depend on it.
template <ImplicitSweep Kind, bool Prefetches, class W>
void sweep_to(const float* factors, ImplicitRow& row, std::int64_t limit, const float* vector, float* out, W width) {
  const std::int64_t size = width.floats();
  const std::int64_t capacity =
      smaller(EntryChunk::kMaxEntries, larger<std::int64_t>(EntryChunk::kMaxFloats / size / 4, 1) * 4);
  const std::int32_t* partners = row.partners;
  const std::int64_t count = row.count;
  const std::int64_t prefetch_end = row.readable - capacity - 3;
  double loss = row.loss;
  Vec4 curvature = load_four(row.curvature);
  std::int64_t entry = row.next_entry;
  EntryChunk chunk;
  while (entry < count && partners[entry] < limit) {
    const std::int64_t begin = entry;
    for (; entry < smaller(count, begin + capacity) && partners[entry] < limit; entry += 4) {
      const std::int64_t place = entry - begin;
      const float* rows[4];
      const float* weights = row.weights + entry;
      if (const std::int64_t left = count - entry; left >= 4) {
        store_four(chunk.weights + place, load_four(weights));
#pragma GCC unroll 4
        for (int at = 0; at < 4; ++at) rows[at] = factors + (partners[entry + at] * size);
      } else {  // the group is filled up with entries of no weight
        const Vec4 clamped{weights[0], weights[smaller<std::int64_t>(1, left - 1)], weights[left - 1], 0};
        store_four(chunk.weights + place, Vec4{0, 1, 2, 3} < static_cast<float>(left) ? clamped : Vec4{});
#pragma GCC unroll 4
        for (int at = 0; at < 4; ++at) rows[at] = factors + (partners[smaller(entry + at, count - 1)] * size);
      }
#pragma GCC unroll 4
      for (int at = 0; at < 4; ++at) {
        if constexpr (Kind != ImplicitSweep::kCurvature) chunk.rows[place + at] = rows[at];
        if constexpr (Prefetches) {
          // Half of the lines are left to add_rows, to keep the memory busy throughout.
          constexpr std::int64_t kStep = Kind == ImplicitSweep::kCurvature ? kLineFloats : 2 * kLineFloats;
          const float* upcoming = factors + (partners[entry < prefetch_end ? entry + capacity + at : entry] * size);
          if constexpr (Kind != ImplicitSweep::kCurvature) chunk.upcoming[place + at] = upcoming;
#pragma GCC unroll 4
          for (std::int64_t col = 0; col < size; col += kStep) __builtin_prefetch(upcoming + col);
        }
      }
      store_four(chunk.values + place, four_dots(rows, vector, width));
    }
    chunk.count = entry - begin;

    for (std::int64_t place = 0; place < chunk.count; place += 4) {
      const Vec4 weights = load_four(chunk.weights + place);
      const Vec4 scores = load_four(chunk.values + place);
      const Vec4 extras = weights > 0 ? weights - 1 : -weights;
      Vec4 multipliers = extras * scores;
      if constexpr (Kind != ImplicitSweep::kProduct) curvature += multipliers * scores;
      if constexpr (Kind == ImplicitSweep::kResidual) {
        const Vec4 liked = weights > 0 ? Vec4{} + 1 : Vec4{};
        const Vec4 errors = liked - scores;  // taken first, since c and (c - 1) s may be large and nearly equal
        multipliers = liked + (extras * errors);
        const Vec4 terms = (multipliers * errors) - (liked * scores);
        const Vec4 halves = terms + pick<2, 3, 2, 3>(terms, terms);
        loss += halves[0] + halves[1];
      }
      store_four(chunk.values + place, multipliers);
    }
    if constexpr (Kind != ImplicitSweep::kCurvature) add_rows<Prefetches>(chunk, out, 0, width);
  }
  store_four(row.curvature, curvature);
  row.next_entry = entry;
  row.loss = loss;
}

// Solves A x = b for each row, never forming A (Takacs, Pilaszy and Tikk, 2011). The preconditioner D is the
// eigenvalues plus the penalty. Since A >= D, no step's length is above 1, and all steps together gain at most
// r' D^-1 r. So the first step's length is a lower bound on its share of the possible gain.
template <class W>
struct ImplicitBatch {
  void solve() const {
    sweep<ImplicitSweep::kResidual>();
    for (std::int64_t index = 0; index < n_rows; ++index) begin(index);
    sweep<ImplicitSweep::kCurvature>();
    for (std::int64_t index = 0; index < n_rows; ++index) {
      if (takes_part(rows[index], ImplicitSweep::kCurvature)) try_single_step(index);
    }
    for (int step = 0; step < options.max_steps && sweep<ImplicitSweep::kProduct>(); ++step) {
      for (std::int64_t index = 0; index < n_rows; ++index) {
        if (rows[index].active) take_step(index);
      }
    }
    for (ImplicitRow* row = rows; row < rows + n_rows; ++row) {
      row->loss -= (double{options.relaxation} * (2 - options.relaxation) * row->gain) + linear_term(*row);
    }
  }

  static bool takes_part(const ImplicitRow& row, ImplicitSweep kind) {
    return row.active && (kind != ImplicitSweep::kCurvature || row.well_conditioned);
  }

  // Returns whether any row took part.
  template <ImplicitSweep Kind>
  bool sweep() const {
    constexpr bool kResidual = Kind == ImplicitSweep::kResidual;
    const auto out = [&](std::int64_t index) { return kResidual ? residual(index) : product(index); };
    bool any = false;
    std::int64_t n_entries = 0;
    for (std::int64_t index = 0; index < n_rows; ++index) {
      ImplicitRow& row = rows[index];
      row.next_entry = row.count;
      if (!takes_part(row, Kind)) continue;
      any = true;
      n_entries += row.count;
      row.next_entry = 0;
      store_four(row.curvature, Vec4{});
      if constexpr (Kind != ImplicitSweep::kCurvature) {
        for (std::int64_t at = 0; at < width.floats(); at += kLanes) store(out(index) + at, Vec{});
      }
    }
    if (!any) return false;
    // Prefetching costs more than it saves where the partners are in the cache: those that a batch reads several times,
    // and a short row's from the sweep before.
    const bool prefetches =
        n_rows > 1 ? n_entries < 4 * side.rows : kResidual || n_entries * width.floats() > kImplicitBlockFloats;
    const std::int64_t block = n_rows == 1 ? side.rows : 1 + (kImplicitBlockFloats / width.floats());
    for (std::int64_t first = 0; first < side.rows; first += block) {
      for (std::int64_t index = 0; index < n_rows; ++index) {
        if (index + 1 < n_rows) prefetch_entries(rows[index + 1]);
        ImplicitRow& row = rows[index];
        if (row.next_entry >= row.count) continue;
        const float* vector = kResidual ? row.x : direction(index);
        if (prefetches) {
          sweep_to<Kind, true>(side.factors, row, first + block, vector, out(index), width);
        } else {
          sweep_to<Kind, false>(side.factors, row, first + block, vector, out(index), width);
        }
      }
    }
    return true;
  }

  // The processor cannot foresee a jump to another row's entries.
  static void prefetch_entries(const ImplicitRow& row) {
    for (std::int64_t entry = row.next_entry; entry < row.count && entry < row.next_entry + (4 * kLineFloats);
         entry += kLineFloats) {
      __builtin_prefetch(row.partners + entry);
      __builtin_prefetch(row.weights + entry);
    }
  }

  void begin(std::int64_t index) const {
    ImplicitRow& row = rows[index];
    const float squares =
        sum_along([&](std::int64_t at) { return diagonal(row, at) * load(row.x + at) * load(row.x + at); });
    row.loss += squares + linear_term(row);
    // x' D x / x' A x predicts the first step's length.
    row.well_conditioned = squares > options.sufficient_gain * (squares + entries_curvature(row));
    row.norm = sum_along([&](std::int64_t at) {
      Vec left = load(residual(index) + at) - (diagonal(row, at) * load(row.x + at));
      if (row.linear != nullptr) left -= load(row.linear + at);
      const Vec scaled = left / diagonal(row, at);
      store(residual(index) + at, left);
      store(direction(index) + at, scaled);
      return scaled * left;
    });
    row.active = row.norm > 0;
  }

  // A single step needs no new residual, and so no product. The first direction p has p' D p = norm.
  void try_single_step(std::int64_t index) const {
    ImplicitRow& row = rows[index];
    const float length = row.norm / (row.norm + entries_curvature(row));
    const bool suffices = length >= options.sufficient_gain && length < 2;  // false for NaN
    if (!suffices) return;
    // A short step stops well before the row's minimum, so it is over-relaxed more: from w to the w' for which
    // (2 - w') / w' = length (2 - w) / w. That tolerates the same error in D, whose share of the curvature is `length`.
    const float plain = options.relaxation;
    const float relaxation = plain > 1 ? 2 * plain / (plain + (length * (2 - plain))) : plain;
    add_scaled(row.x, relaxation * length, direction(index), width);
    row.loss -= double{relaxation} * (2 - relaxation) * length * row.norm;
    row.active = false;
  }

  void take_step(std::int64_t index) const {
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
    if (!row.active) return;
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
  }

  static float entries_curvature(const ImplicitRow& row) {
    return (row.curvature[0] + row.curvature[1]) + (row.curvature[2] + row.curvature[3]);
  }
  [[nodiscard]] double linear_term(const ImplicitRow& row) const {
    return row.linear == nullptr ? 0 : 2 * dot(row.linear, row.x, width);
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
