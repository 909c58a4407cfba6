#pragma once
// Passes over dense data, which is centred in double as it is read, and its Gram matrix.
#include "kernels/data_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline std::int64_t chosen_row(const RowSubset& rows, std::int64_t at) {
  return rows.numbers != nullptr ? rows.numbers[at] : at;
}

/// Calls body(values), with the data's own type.
template <class Data, class Body>
[[gnu::always_inline]] inline void with_data_values(const Data& data, const Body& body) {
  if (data.floats != nullptr) {
    body(data.floats);
  } else {
    body(data.doubles);
  }
}

template <class Value>
[[gnu::always_inline]] inline Doubles centered_lanes(const Value* row, const double* center, std::int64_t col) {
  return center != nullptr ? load_doubles(row + col) - load(center + col) : load_doubles(row + col);
}

template <class Value>
[[gnu::always_inline]] inline double centered_value(const Value* row, const double* center, std::int64_t col) {
  return center != nullptr ? row[col] - center[col] : row[col];
}

template <class Real>
void pack_data(const DenseData& given, const double* weights, Real* out, std::int64_t out_stride) {
  const DenseData data = given;
  with_data_values(data, [&](const auto* values) {
    for (std::int64_t at = data.rows.begin; at < data.rows.end; ++at) {
      const auto* __restrict row = values + (chosen_row(data.rows, at) * data.stride);
      Real* __restrict to = out + ((at - data.rows.begin) * out_stride);
      const double scale = weights != nullptr ? __builtin_sqrt(weights[at - data.rows.begin]) : 1;
      const auto* next = values + (chosen_row(data.rows, smaller(at + 2, data.rows.end - 1)) * data.stride);
      for (std::int64_t col = 0; col < data.cols; col += 64 / sizeof(*next)) __builtin_prefetch(next + col, 0, 2);
      if (data.center != nullptr && weights == nullptr) {
        for (std::int64_t col = 0; col < data.cols; ++col) to[col] = Real(row[col] - data.center[col]);
      } else if (data.center != nullptr) {
        for (std::int64_t col = 0; col < data.cols; ++col) to[col] = Real(scale * (row[col] - data.center[col]));
      } else {
        for (std::int64_t col = 0; col < data.cols; ++col) to[col] = Real(scale) * Real(row[col]);
      }
    }
  });
}

inline void dense_data_dots(const DenseData& given, const double* in, double* out) {
  const DenseData data = given;
  with_data_values(data, [&](const auto* values) {
    // Four rows at once keep the multiplier and the memory busy. The last row stands in for missing ones.
    for (std::int64_t at = data.rows.begin; at < data.rows.end; at += 4) {
      decltype(values) rows[4];
      for (int row = 0; row < 4; ++row) {
        rows[row] = values + (chosen_row(data.rows, smaller(at + row, data.rows.end - 1)) * data.stride);
      }
      Doubles sums[4] = {};
      std::int64_t col = 0;
      for (; col + kDoubleLanes <= data.cols; col += kDoubleLanes) {
#pragma GCC unroll 4
        for (int row = 0; row < 4; ++row) {
          sums[row] = multiply_add(centered_lanes(rows[row], data.center, col), load(in + col), sums[row]);
        }
      }
      for (int row = 0; row < 4 && at + row < data.rows.end; ++row) {
        double total = sum(sums[row]);
        for (std::int64_t rest = col; rest < data.cols && rest < col + kDoubleLanes; ++rest) {
          total += centered_value(rows[row], data.center, rest) * in[rest];
        }
        out[at + row - data.rows.begin] = total;
      }
    }
  });
}

template <bool AddsSquares>
void add_weighted_data_rows(const DenseData& given, const double* weights, double* sums, double* squares) {
  const DenseData data = given;
  with_data_values(data, [&](const auto* values) {
    for (std::int64_t at = data.rows.begin; at < data.rows.end; at += 4) {
      decltype(values) rows[4];
      double shares[4];
      for (int row = 0; row < 4; ++row) {
        const bool exists = at + row < data.rows.end;
        rows[row] = values + (chosen_row(data.rows, exists ? at + row : at) * data.stride);
        shares[row] = exists && weights != nullptr ? weights[at + row - data.rows.begin] : double(exists);
      }
      const auto add = [&](auto& total, [[maybe_unused]] auto& square, const auto& read) {
#pragma GCC unroll 4
        for (int row = 0; row < 4; ++row) {
          const auto value = read(rows[row]);
          total += shares[row] * value;
          if constexpr (AddsSquares) square += shares[row] * value * value;
        }
      };
      std::int64_t col = 0;
      for (; col + kDoubleLanes <= data.cols; col += kDoubleLanes) {
        Doubles total = load(sums + col);
        Doubles square = AddsSquares ? load(squares + col) : Doubles{};
        add(total, square, [&](const auto* row) { return centered_lanes(row, data.center, col); });
        store(sums + col, total);
        if constexpr (AddsSquares) store(squares + col, square);
      }
      for (std::int64_t left = data.cols % kDoubleLanes; left > 0; --left, ++col) {
        add(sums[col], squares[col], [&](const auto* row) { return centered_value(row, data.center, col); });
      }
    }
  });
}

inline void add_dense_data_rows(const DenseData& data, const double* in, double* sums) {
  add_weighted_data_rows<false>(data, in, sums, sums);
}

template <class Real>
void fill_gram_panels(const Real* rows, std::int64_t count, std::int64_t width, Real* panels, std::int64_t at) {
  for (std::int64_t col = 0; col < width; col += kLanesOf<Real>) {
    Real* to = panels + (col * kGramDepth) + (at * kLanesOf<Real>);
    for (std::int64_t row = 0; row < count; ++row) {
      store(to + (row * kLanesOf<Real>), load_once(rows + (row * width) + col));
    }
  }
}

// With the operands, this many rows of three vectors fill the registers.
inline constexpr std::int64_t kGramTileRows = kRegisters / 4;

template <class Real>
[[gnu::always_inline]] inline void add_gram_registers(const GramTile<Real>& tile, std::int64_t top,
                                                      std::int64_t first) {
  using Vector = decltype(load(tile.panels));
  constexpr std::int64_t kWide = kLanesOf<Real>;
  constexpr std::int64_t kPanel = kWide * kGramDepth;
  const Real* left = tile.panels + (top / kWide * kPanel) + (top % kWide);
  const Real* right = tile.panels + (first * kGramDepth);
  Vector sums[kGramTileRows][3] = {};
  for (std::int64_t left_over = tile.depth; left_over > 0; --left_over, left += kWide, right += kWide) {
    const Vector lanes[3] = {load_once(right), load_once(right + kPanel), load_once(right + (2 * kPanel))};
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kGramTileRows; ++row) {
      const Vector weight = left[(row / kWide * kPanel) + (row % kWide)] - Vector{};
#pragma GCC unroll 3
      for (int part = 0; part < 3; ++part) sums[row][part] = multiply_add(weight, lanes[part], sums[row][part]);
    }
  }
  Real terms[kGramTileRows][3 * kWide];
#pragma GCC unroll 24
  for (std::int64_t at = 0; at < kGramTileRows * 3; ++at) store(&terms[at / 3][at % 3 * kWide], sums[at / 3][at % 3]);
  const std::int64_t cols = smaller(3 * kWide, tile.last - first);
  for (std::int64_t row = 0; row < smaller(kGramTileRows, tile.bottom - top); ++row) {
    double* out = tile.out + ((top + row) * tile.out_stride) + first;
    for (std::int64_t col = 0; col < cols; col += kDoubleLanes) {
      store(out + col, load(out + col) + load_doubles(&terms[row][col]));
    }
  }
}

template <class Real>
void add_gram_tile(const GramTile<Real>& given) {
  const GramTile<Real> tile = given;
  for (std::int64_t top = tile.top; top < tile.bottom; top += kGramTileRows) {
    const std::int64_t last = smaller(tile.last, top + kGramTileRows);
    for (std::int64_t first = tile.first; first < last; first += 3 * kLanesOf<Real>) {
      add_gram_registers(tile, top, first);
    }
  }
}

}  // namespace
}  // namespace parlearn::kernels
