#pragma once
// The distance tile on rows and centres rounded to 8 bits, with the rounding error added to each sum. With x = x' + e
// and c = c' + f, x . c <= x' . c' + |e| |c| + (|x| + |e|) |f|. It needs a product of bytes, which the baseline lacks.
#include <cstdint>

#include "kernels/centers_api.hpp"
#include "kernels/centers_scan.hpp"

namespace parlearn::kernels {
namespace {
namespace centers {

#ifdef __AVX2__

inline constexpr float kRoundsToWhole = 0x1.8p23F;  // added to a small float, it leaves the integer in the low bits

/// In each lane, the sum of two signed words.
inline Vec add_word_pairs(Words words) {
#ifdef __AVX512F__
  const __m512i sums = _mm512_madd_epi16(reinterpret_cast<__m512i>(words), _mm512_set1_epi16(1));
#else
  const __m256i sums = _mm256_madd_epi16(reinterpret_cast<__m256i>(words), _mm256_set1_epi16(1));
#endif
  return __builtin_convertvector(reinterpret_cast<Bits>(sums), Vec);
}

/// The step of a chunk, from its largest square and the larger of its two halves' squared norms.
inline Vec byte_step(Vec largest_square, Vec half_norm) {
  const Vec square = larger(largest_square * (1.0F / (kByteLimit * kByteLimit)), half_norm * (1 / kByteHalfNorm));
  return roots(larger(square, broadcast(0x1p-100F)));
}

inline float byte_error(float squares) { return (1.01F * __builtin_sqrtf(squares)) + 0x1p-52F; }

inline void round_centers(const ShiftedCenters& centers, std::int64_t first, std::int64_t count,
                          const ByteCenters& out) {
  using Bytes = std::int8_t __attribute__((vector_size(kLanes)));
  for (std::int64_t place = first; place < first + count; ++place) {
    const float* row = centers.rows + (place * centers.stride);
    Vec norms{};
    Vec errors{};
    for (std::int64_t left = 0; left < centers.stride; left += kByteChunk) {
      const std::int64_t right = smaller(left + kByteChunk, centers.stride);
      Vec squares{};
      Vec largest{};
      for (std::int64_t col = left; col < right; col += kLanes) {
        const Vec square = load(row + col) * load(row + col);
        squares += square;
        largest = larger(largest, square);
      }
      norms += squares;
      const Vec4 four = fold_to_four(squares);
      const float step =
          byte_step(broadcast(-least_lane(-largest)), broadcast(larger(four[0] + four[1], four[2] + four[3])))[0];
      Vec totals{};
      for (std::int64_t col = left; col < right; col += kLanes) {
        const Vec whole =
            multiply_add(load(row + col), broadcast(1 / step), broadcast(kRoundsToWhole)) - kRoundsToWhole;
        const Vec error = load(row + col) - (whole * step);
        errors += error * error;
        totals += whole;
        const Bytes bytes = __builtin_convertvector(__builtin_convertvector(whole, Bits), Bytes);
        __builtin_memcpy(out.values + (place * centers.stride) + col, &bytes, sizeof(bytes));
      }
      const Vec4 total = fold_to_four(totals);
      const auto word = [](float half) { return static_cast<std::uint32_t>(-kByteLimit * static_cast<int>(half)); };
      out.chunks[(place * out.n_chunks) + (left / kByteChunk)] = {
          (word(total[0] + total[1]) & 0xFFFFU) | (word(total[2] + total[3]) << 16U), step};
    }
    out.lengths[2 * place] = byte_error(sum(norms));
    out.lengths[(2 * place) + 1] = byte_error(sum(errors));
  }
}

/// Rounds one vector of packed rows. Each chunk becomes a vector of steps, and then a vector for every four columns,
/// whose bytes are offset by kByteLimit. Those vectors lie kTileColumns apart. Returns the squared errors.
inline Vec round_rows(const float* lanes, std::int64_t cols, float* out) {
  const auto column = [=](std::int64_t col) { return col < cols ? load(lanes + (col * kPanelRows)) : Vec{}; };
  Vec errors[4] = {};
  for (std::int64_t left = 0; left < cols; left += kByteChunk) {
    const std::int64_t right = smaller(left + kByteChunk, cols);
    Vec squares[4] = {};
    Vec largest[2] = {};
    for (std::int64_t col = left; col < right; col += 4) {
#pragma GCC unroll 4
      for (int at = 0; at < 4; ++at) {
        const Vec square = column(col + at) * column(col + at);
        squares[at] += square;
        largest[at % 2] = larger(largest[at % 2], square);
      }
    }
    const Vec step =
        byte_step(larger(largest[0], largest[1]), larger(squares[0] + squares[1], squares[2] + squares[3]));
    const Vec scale = 1 / step;
    store(out, step);
    out += kTileColumns;
    for (std::int64_t col = left; col < right; col += 4, out += kTileColumns) {
      using Quads = std::uint32_t __attribute__((vector_size(4 * kLanes)));
      Quads quads{};
#pragma GCC unroll 4
      for (int at = 0; at < 4; ++at) {
        const Vec biased = multiply_add(column(col + at), scale, broadcast(kRoundsToWhole + kByteLimit));
        const Vec error = column(col + at) - ((biased - (kRoundsToWhole + kByteLimit)) * step);
        errors[at] += error * error;
        quads |= (reinterpret_cast<Quads>(biased) & 0xFFU) << (8 * at);
      }
      store(out, reinterpret_cast<Vec>(quads));
    }
  }
  return (errors[0] + errors[1]) + (errors[2] + errors[3]);
}

/// Adds one chunk's products to `sums`, and returns the rows' next chunk. Words wrap round, but their totals fit.
[[gnu::always_inline]] inline const float* add_byte_chunk(const float* lanes, const std::int8_t* values,
                                                          std::int64_t stride, std::int64_t n_cols,
                                                          const ByteChunk* chunks, std::int64_t n_chunks,
                                                          TileSums& sums) {
  const float* steps = lanes;
  Words totals[kTileRows][kTileVectors];
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < kTileRows * kTileVectors; ++at) {
    totals[at / kTileVectors][at % kTileVectors] = broadcast_two_words(chunks[at / kTileVectors * n_chunks].offsets);
  }
  const std::int8_t* end = values + n_cols;
  do {
    lanes += kTileColumns;
    Words packed[kTileVectors];
#pragma GCC unroll 4
    for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
      packed[vector] = reinterpret_cast<Words>(load_once(lanes + (vector * kLanes)));
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kTileRows; ++row) {
      std::uint32_t quad = 0;
      __builtin_memcpy(&quad, values + (row * stride), sizeof(quad));
#pragma GCC unroll 4
      for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
        Words total = totals[row][vector] + multiply_byte_pairs(packed[vector], broadcast_two_words(quad));
        asm("" : "+v"(total));  // one register is free for products
        totals[row][vector] = total;
      }
    }
    values += 4;
  } while (values < end);
  asm("" : "+m"(sums));  // the registers are the words'
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < kTileRows * kTileVectors; ++at) {
    const std::int64_t row = at / kTileVectors;
    const std::int64_t vector = at % kTileVectors;
    sums[row][vector] = multiply_add(add_word_pairs(totals[row][vector]) * load(steps + (vector * kLanes)),
                                     broadcast(chunks[row * n_chunks].step), sums[row][vector]);
  }
  asm("" : "+m"(sums));
  return lanes + kTileColumns;
}

inline void nearest_two_bytes(const PackedBlock& block, const ShiftedCenters& centers, const ByteCenters& bytes,
                              float* scratch, float* kept, NearestTwo& nearest) {
  for (std::int64_t first = 0; first < kBlockRows; first += kTileColumns) {
    Vec errors[kTileVectors];
    Vec lengths[kTileVectors];
    for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
      const std::int64_t at = first + (vector * kLanes);
      const Vec squares = round_rows(tile_lanes(block.panels, at, block.cols), block.cols, scratch + (vector * kLanes));
      errors[vector] = (1.01F * roots(squares)) + 0x1p-52F;
      lengths[vector] = (1.01F * roots(load(block.norms + at))) + errors[vector];
    }
    scan_tiles(block, first, centers.count, kept, nearest, [&](std::int64_t top, TileSums& sums) {
#pragma GCC unroll 32
      for (std::int64_t at = 0; at < kTileRows * kTileVectors; ++at) {
        const std::int64_t place = top + (at / kTileVectors);
        const std::int64_t vector = at % kTileVectors;
        sums[at / kTileVectors][vector] = centers.starts[place] + (errors[vector] * bytes.lengths[2 * place]) +
                                          (lengths[vector] * bytes.lengths[(2 * place) + 1]);
      }
      const float* lanes = scratch;
      for (std::int64_t chunk = 0; chunk < bytes.n_chunks; ++chunk) {
        const std::int64_t left = chunk * kByteChunk;
        lanes = add_byte_chunk(lanes, bytes.values + (top * centers.stride) + left, centers.stride,
                               smaller(kByteChunk, block.cols - left), bytes.chunks + (top * bytes.n_chunks) + chunk,
                               bytes.n_chunks, sums);
      }
    });
  }
}

#else
inline constexpr decltype(CenterKernels::round_centers) round_centers = nullptr;
inline constexpr decltype(CenterKernels::nearest_two_bytes) nearest_two_bytes = nullptr;
#endif

}  // namespace centers
}  // namespace
}  // namespace parlearn::kernels
