#pragma once
// Products of sparse data with vectors and blocks.
#include "kernels/data_api.hpp"
#include "kernels/data_dense.hpp"
#include "kernels/data_eigen.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a 64-bit index is read by its first half");

inline std::int64_t data_column(const SparseData& data, std::int64_t at) {
  std::int32_t column = 0;
  __builtin_memcpy(&column, static_cast<const char*>(data.indices) + (at * data.index_bytes), sizeof(column));
  return column;
}

template <class Real>
[[gnu::always_inline]] inline Real data_value(const SparseData& data, std::int64_t at) {
  return data.floats != nullptr ? Real(data.floats[at]) : Real(data.doubles[at]);
}

/// Calls body(the row's place in the choice, its first entry, the end of its entries).
template <class Body>
[[gnu::always_inline]] inline void for_sparse_data_rows(const SparseData& data, const Body& body) {
  for (std::int64_t at = data.rows.begin; at < data.rows.end; ++at) {
    const std::int64_t row = chosen_row(data.rows, at);
    const bool is_wide = data.wide_offsets != nullptr;
    body(at - data.rows.begin, is_wide ? data.wide_offsets[row] : data.narrow_offsets[row],
         is_wide ? data.wide_offsets[row + 1] : data.narrow_offsets[row + 1]);
  }
}

inline void sparse_data_dots(const SparseData& given, const double* in, double* out) {
  const SparseData data = given;
  with_data_values(data, [&](const auto* values) {
    for_sparse_data_rows(data, [&](std::int64_t row, std::int64_t at, std::int64_t end) {
      // Three chains of additions alternate, which costs no second loop for what is left over.
      double first = 0;
      double second = 0;
      double third = 0;
      for (; at < end; ++at) {
        const double next = first + (values[at] * in[data_column(data, at)]);
        first = second;
        second = third;
        third = next;
      }
      out[row] = first + second + third;
    });
  });
}

inline void add_sparse_data_rows(const SparseData& given, const double* in, double* sums) {
  const SparseData data = given;
  with_data_values(data, [&](const auto* values) {
    for_sparse_data_rows(data, [&](std::int64_t row, std::int64_t at, std::int64_t end) {
      const double weight = in[row];
      for (; at < end; ++at) sums[data_column(data, at)] += weight * values[at];
    });
  });
}

inline constexpr std::int64_t kDataEntriesAhead = 12;
inline constexpr std::int64_t kDataLinesAhead = 40;
inline constexpr std::int64_t kDataLineVectors = 64 / sizeof(Vec);

template <std::int64_t Vectors, class Real>
void gather_data_columns(const SparseData& data, const Real* in, std::int64_t stride, std::int64_t width, Real* out,
                         std::int64_t first) {
  using Vector = decltype(load(in));
  constexpr std::int64_t kWide = kLanesOf<Real>;
  for (; first + (Vectors * kWide) <= width; first += Vectors * kWide) {
    for_sparse_data_rows(data, [&](std::int64_t row, std::int64_t at, std::int64_t end) {
      Vector sums[Vectors] = {};
      for (; at < end; ++at) {
        const Real* ahead = in + (data_column(data, smaller(at + kDataEntriesAhead, data.stored - 1)) * stride) + first;
        const Real* from = in + (data_column(data, at) * stride) + first;
        const Vector value = data_value<Real>(data, at) - Vector{};
#pragma GCC unroll 8
        for (std::int64_t part = 0; part < Vectors; ++part) {
          if (part % kDataLineVectors == 0) __builtin_prefetch(ahead + (part * kWide));
          sums[part] = multiply_add(value, load(from + (part * kWide)), sums[part]);
        }
      }
#pragma GCC unroll 8
      for (std::int64_t part = 0; part < Vectors; ++part) {
        store(out + (row * width) + first + (part * kWide), sums[part]);
      }
    });
  }
  if constexpr (Vectors > kDataLineVectors) {
    gather_data_columns<Vectors - kDataLineVectors>(data, in, stride, width, out, first);
  }
}

// A block of one cache line has so little work for each entry that the loop's own must be cut: types are fixed, two
// accumulators alternate, and the prefetch is clamped once for a row.
template <class Index, class Value, class Real>
void gather_data_line(const SparseData& given, const Value* values, const Real* in, std::int64_t stride, Real* out) {
  const SparseData data = given;
  using Vector = decltype(load(in));
  const auto* indices = static_cast<const Index*>(data.indices);
  for_sparse_data_rows(data, [&](std::int64_t row, std::int64_t at, std::int64_t end) {
    const Index* ahead = indices + smaller(kDataLinesAhead, data.stored - end);
    Vector sums[2][kDataLineVectors] = {};
    const auto add = [&](std::int64_t entry, Vector* to) {
      __builtin_prefetch(in + (ahead[entry] * stride));
      const Real* from = in + (indices[entry] * stride);
#pragma GCC unroll 4
      for (std::int64_t part = 0; part < kDataLineVectors; ++part) {
        to[part] = multiply_add(Real(values[entry]) - Vector{}, load(from + (part * kLanesOf<Real>)), to[part]);
      }
    };
    for (; at + 2 <= end; at += 2) {
      __builtin_prefetch(values + at + 256);
      __builtin_prefetch(indices + at + 384);
      add(at, sums[0]);
      add(at + 1, sums[1]);
    }
    if (at < end) add(at, sums[0]);
#pragma GCC unroll 4
    for (std::int64_t part = 0; part < kDataLineVectors; ++part) {
      store(out + (((row * kDataLineVectors) + part) * kLanesOf<Real>), sums[0][part] + sums[1][part]);
    }
  });
}

template <class Real>
void gather_data(const SparseData& given, const Real* in, std::int64_t in_stride, std::int64_t width, Real* out) {
  const SparseData data = given;
  if (width > kDataLineVectors * kLanesOf<Real>) {
    gather_data_columns<8>(data, in, in_stride, width, out, 0);
    return;
  }
  with_data_values(data, [&](const auto* values) {
    data.index_bytes == 4 ? gather_data_line<std::int32_t>(data, values, in, in_stride, out)
                          : gather_data_line<std::int64_t>(data, values, in, in_stride, out);
  });
}

template <class Real>
void scatter_data(const SparseData& given, const Real* in, std::int64_t in_stride, std::int64_t width, double* sums) {
  const SparseData data = given;
  for_sparse_data_rows(data, [&](std::int64_t row, std::int64_t at, std::int64_t end) {
    const Real* from = in + (row * in_stride);
    for (; at < end; ++at) {
      const double* ahead = sums + (data_column(data, smaller(at + kDataEntriesAhead, data.stored - 1)) * width);
      double* to = sums + (data_column(data, at) * width);
      const auto value = data_value<double>(data, at);
      for (std::int64_t col = 0; col < width; col += kDoubleLanes) {
        __builtin_prefetch(ahead + col, 1);
        store(to + col, load(to + col) + (value * load_doubles(from + col)));
      }
    }
  });
}

template <class Real>
inline constexpr DataBlockKernels<Real> kDataBlockKernels{pack_data<Real>, fill_gram_panels<Real>, add_gram_tile<Real>,
                                                          gather_data<Real>, scatter_data<Real>};

inline constexpr DataKernels kDataKernels{kGramEigenKernels,    kDataBlockKernels<float>,    kDataBlockKernels<double>,
                                          dense_data_dots,      add_dense_data_rows,         sparse_data_dots,
                                          add_sparse_data_rows, add_weighted_data_rows<true>};

}  // namespace
}  // namespace parlearn::kernels
