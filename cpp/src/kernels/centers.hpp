#pragma once
// The float64 loops of k-means: costs at a table of centres, and sums over a cluster's rows.
#include <cstdint>

#include "kernels/centers_api.hpp"
#include "kernels/centers_bytes.hpp"
#include "kernels/centers_rounded.hpp"
#include "kernels/centers_scan.hpp"
#include "kernels/distance.hpp"

namespace parlearn::kernels {
namespace {
namespace centers {

inline Doubles add_square(Doubles total, Doubles value) { return multiply_add(value, value, total); }

inline Doubles magnitude(Doubles value) {
  using Longs = std::int64_t __attribute__((vector_size(4 * kLanes)));
  return reinterpret_cast<Doubles>(reinterpret_cast<Longs>(value) & INT64_MAX);
}

template <Term Kind>
[[gnu::always_inline]] inline Doubles add_term(Doubles total, double value, Doubles entries) {
  if constexpr (Kind == Term::kProduct) return total + (value * entries);
  if constexpr (Kind == Term::kSquare) return add_square(total, value - entries);
  return total + magnitude(value - entries);
}

template <Term Kind, std::int64_t Vectors = kRegisters / 8>
void dense_strips(const double* rows, std::int64_t n_rows, std::int64_t cols, const CenterTable& table,
                  std::int64_t first, double* out) {
  const std::int64_t stride = table.stride;
  for (; first + (Vectors * kDoubleLanes) <= stride; first += Vectors * kDoubleLanes) {
    const double* strip = table.values + (first / kTableLanes * kTableLanes * cols) + (first % kTableLanes);
    for (std::int64_t top = 0; top < n_rows; top += kTableRows) {
      Doubles sums[kTableRows * Vectors] = {};
      for (std::int64_t col = 0; col < cols; ++col) {
        const double* entries = strip + (col * kTableLanes);
#pragma GCC unroll 16
        for (std::int64_t at = 0; at < kTableRows * Vectors; ++at) {
          const double value = rows[((top + (at / Vectors)) * cols) + col];
          const std::int64_t lane = at % Vectors * kDoubleLanes;
          const Doubles lanes = load(entries + (lane / kTableLanes * kTableLanes * cols) + (lane % kTableLanes));
          sums[at] = add_term<Kind>(sums[at], value, lanes);
        }
      }
#pragma GCC unroll 16
      for (std::int64_t at = 0; at < kTableRows * Vectors; ++at) {
        store(out + ((top + (at / Vectors)) * stride) + first + (at % Vectors * kDoubleLanes), sums[at]);
      }
    }
  }
  if constexpr (Vectors > 1) dense_strips<Kind, Vectors / 2>(rows, n_rows, cols, table, first, out);
}

inline void dense_sums(Term term, const double* rows, std::int64_t n_rows, std::int64_t cols, const CenterTable& table,
                       double* out) {
  if (term == Term::kProduct) dense_strips<Term::kProduct>(rows, n_rows, cols, table, 0, out);
  if (term == Term::kSquare) dense_strips<Term::kSquare>(rows, n_rows, cols, table, 0, out);
  if (term == Term::kAbsolute) dense_strips<Term::kAbsolute>(rows, n_rows, cols, table, 0, out);
}

template <Term Kind, std::int64_t Width = 4 * kTableLanes>
void sparse_strips(const std::int32_t* cols, const double* values, std::int64_t count, const CenterTable& table,
                   std::int64_t first, double* out) {
  constexpr std::int64_t kVectors = Width / kDoubleLanes;
  for (; first + Width <= table.stride; first += Width) {
    Doubles sums[kVectors] = {};
    for (std::int64_t at = 0; at < count; ++at) {
      const double* entries = table.values + (cols[at] * table.stride) + first;
#pragma GCC unroll 16
      for (std::int64_t vector = 0; vector < kVectors; ++vector) {
        const Doubles lanes = load(entries + (vector * kDoubleLanes));
        sums[vector] = add_term<Kind>(sums[vector], values[at], lanes);
        if constexpr (Kind == Term::kAbsolute) sums[vector] -= magnitude(lanes);
      }
    }
#pragma GCC unroll 16
    for (std::int64_t vector = 0; vector < kVectors; ++vector)
      store(out + first + (vector * kDoubleLanes), sums[vector]);
  }
  if constexpr (Width > kTableLanes) sparse_strips<Kind, Width - kTableLanes>(cols, values, count, table, first, out);
}

inline void sparse_sums(Term term, const std::int32_t* cols, const double* values, std::int64_t count,
                        const CenterTable& table, double* out) {
  term == Term::kProduct ? sparse_strips<Term::kProduct>(cols, values, count, table, 0, out)
                         : sparse_strips<Term::kAbsolute>(cols, values, count, table, 0, out);
}

inline void take_roots(double* values, std::int64_t count) {
  for (std::int64_t at = 0; at < count; ++at) values[at] = __builtin_sqrt(values[at]);
}

inline double ordered_squares(const double* row, const double* center, std::int64_t cols) {
  Doubles total{};
  for (std::int64_t col = 0; col < cols; ++col) total = add_square(total, (row[col] - center[col]) - Doubles{});
  return total[0];
}

/// The row after `at`, if it is so long that listed_values leaves most of it unfetched.
template <class Real>
const Real* upcoming_row(const Real* values, const DenseRows& rows, const RowList& list, std::int64_t at) {
  return rows.cols > 256 && at + 1 < list.count ? values + (listed_row(list, at + 1) * rows.stride) : nullptr;
}

/// Returns |row * factor - anchor|^2, and if Adds, adds `weight` times the difference to `sums`.
template <bool Adds, class Real>
[[gnu::always_inline]] inline double offset_row(const Real* row, const DenseRows& rows, const double* anchor,
                                                double weight, double* sums, const Real* upcoming) {
  const double factor = row_factor(row, rows);
  const std::int64_t cols = rows.cols;
  Doubles chains[2] = {};
  std::int64_t col = 0;
  for (; col + kDoubleLanes <= cols; col += kDoubleLanes) {
    if (upcoming != nullptr) __builtin_prefetch(upcoming + col, 0, 2);
    const Doubles offset = (load_doubles(row + col) * factor) - load(anchor + col);
    if constexpr (Adds) store(sums + col, load(sums + col) + (weight * offset));
    const Doubles next = add_square(chains[1], offset);
    chains[1] = chains[0];
    chains[0] = next;
  }
  double squares = col > 0 ? sum(chains[0] + chains[1]) : 0;
  for (; col < cols; ++col) {
    const double offset = (row[col] * factor) - anchor[col];
    if constexpr (Adds) sums[col] += weight * offset;
    squares += offset * offset;
  }
  return squares;
}

inline void add_offsets(const DenseRows& rows, const RowList& list, const double* weights, const double* anchor,
                        double* sums, double* squares) {
  with_values(rows, [=](const auto* values) {
    for (std::int64_t at = 0; at < list.count; ++at) {
      squares[at] = offset_row<true>(listed_values(values, rows, list, at), rows, anchor, weights[at], sums,
                                     upcoming_row(values, rows, list, at));
    }
  });
}

inline void squares_to_centers(const DenseRows& rows, const RowList& list, const std::int32_t* labels,
                               const double* centers, double* squares) {
  with_values(rows, [=](const auto* values) {
    for (std::int64_t at = 0; at < list.count; ++at) {
      const double* center = centers + (labels[at] * rows.cols);
      squares[at] = offset_row<false>(listed_values(values, rows, list, at), rows, center, 0, nullptr,
                                      upcoming_row(values, rows, list, at));
    }
  });
}

}  // namespace centers

inline constexpr CenterKernels kCenterKernels{centers::nearest_two,
                                              centers::nearest_two_bytes,
                                              centers::round_centers,
                                              centers::sums_above,
                                              centers::least_weighted,
                                              centers::bound_groups,
                                              centers::nearest_two_rounded,
                                              centers::distances,
                                              centers::update_hamerly_bounds,
                                              centers::loosen,
                                              centers::least,
                                              centers::within,
                                              centers::dense_sums,
                                              centers::sparse_sums,
                                              centers::take_roots,
                                              centers::ordered_squares,
                                              centers::add_offsets,
                                              centers::squares_to_centers};

}  // namespace
}  // namespace parlearn::kernels
