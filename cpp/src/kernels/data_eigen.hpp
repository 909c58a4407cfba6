#pragma once
// The inner loops of the dense and the Lanczos eigensolvers for Gram matrices.
#include "kernels/data_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline void add_symmetric_band(const SymmetricBand& given, const double* in, double* sums) {
  constexpr std::int64_t kRows = kRegisters / 4;
  const SymmetricBand band = given;
  for (std::int64_t top = band.top; top < band.top + kEigenLine; top += kRows) {
    const double* rows = band.values + (top * band.stride);
    Doubles dots[kRows] = {};
    Doubles weights[kRows];
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kRows; ++row) weights[row] = in[top + row] - Doubles{};
    for (std::int64_t col = band.top; col < band.size; col += kDoubleLanes) {
      const Doubles lanes = load(in + col);
      Doubles mirrored = {};
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < kRows; ++row) {
        const Doubles entries = load_once(rows + (row * band.stride) + col);
        dots[row] = multiply_add(entries, lanes, dots[row]);
        mirrored = multiply_add(entries, weights[row], mirrored);
      }
      if (col >= band.top + kEigenLine) store(sums + col, load(sums + col) + mirrored);
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kRows; ++row) sums[top + row] += sum(dots[row]);
  }
}

inline void undo_plane_rotations(const PlaneRotation* rotations, std::int64_t count, double* strip) {
  for (std::int64_t col = 0; col < kEigenStrip; col += 4 * kDoubleLanes) {
    double* row = strip + (count * kEigenStrip) + col;
    Doubles carried[4];
#pragma GCC unroll 4
    for (std::int64_t part = 0; part < 4; ++part) carried[part] = load(row + (part * kDoubleLanes));
    for (std::int64_t at = count - 1; at >= 0; --at, row -= kEigenStrip) {
      const Doubles cosine = rotations[at].cosine - Doubles{};
      const Doubles sine = rotations[at].sine - Doubles{};
#pragma GCC unroll 4
      for (std::int64_t part = 0; part < 4; ++part) {
        const Doubles above = load_once(row - kEigenStrip + (part * kDoubleLanes));
        store(row + (part * kDoubleLanes), multiply_add(cosine, carried[part], sine * above));
        carried[part] = multiply_add(-sine, carried[part], cosine * above);
      }
    }
#pragma GCC unroll 4
    for (std::int64_t part = 0; part < 4; ++part) store(row + (part * kDoubleLanes), carried[part]);
  }
}

inline constexpr std::int64_t kBasisAhead = 64 * kEigenLine;

inline void add_basis_products(const BasisStrip& given, double* products) {
  const BasisStrip strip = given;
  for (std::int64_t panel = 0; panel < strip.n_panels; ++panel) {
    for (std::int64_t col = 0; col < strip.width; col += kDoubleLanes) {
      const double* from = strip.panels + (panel * strip.rows * kEigenLine);
      double* out = products + (panel * kEigenLine * strip.width) + col;
      Doubles sums[kEigenLine] = {};
      for (std::int64_t row = 0; row < strip.rows; ++row, from += kEigenLine) {
        __builtin_prefetch(from + kBasisAhead);
        const Doubles lanes = load(strip.block + (row * strip.width) + col);
#pragma GCC unroll 8
        for (std::int64_t at = 0; at < kEigenLine; ++at) sums[at] = multiply_add(from[at] - Doubles{}, lanes, sums[at]);
      }
#pragma GCC unroll 8
      for (std::int64_t at = 0; at < kEigenLine; ++at) {
        store(out + (at * strip.width), load(out + (at * strip.width)) + sums[at]);
      }
    }
  }
}

inline void subtract_basis_combination(const BasisStrip& given, const double* products) {
  const BasisStrip strip = given;
  for (std::int64_t panel = 0; panel < strip.n_panels; ++panel) {
    for (std::int64_t col = 0; col < strip.width; col += kDoubleLanes) {
      const double* from = strip.panels + (panel * strip.rows * kEigenLine);
      Doubles weights[kEigenLine];
#pragma GCC unroll 8
      for (std::int64_t at = 0; at < kEigenLine; ++at) {
        weights[at] = -load(products + (((panel * kEigenLine) + at) * strip.width) + col);
      }
      for (std::int64_t row = 0; row < strip.rows; ++row, from += kEigenLine) {
        __builtin_prefetch(from + kBasisAhead);
        double* to = strip.block + (row * strip.width) + col;
        Doubles lanes = load(to);
#pragma GCC unroll 8
        for (std::int64_t at = 0; at < kEigenLine; ++at) lanes = multiply_add(from[at] - Doubles{}, weights[at], lanes);
        store(to, lanes);
      }
    }
  }
}

inline constexpr GramEigenKernels kGramEigenKernels{add_symmetric_band, undo_plane_rotations, add_basis_products,
                                                    subtract_basis_combination};

}  // namespace
}  // namespace parlearn::kernels
