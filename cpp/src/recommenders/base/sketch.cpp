#include "recommenders/base/sketch.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "recommenders/base/wide_dot.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kChunk = 2 * kernels::kChunkPairs;
constexpr double kMaxResidual = 4;  // sqrt(kChunk) / 2
constexpr double kMaxLength = 178;  // R: R^2 + kMaxResidual (R + kMaxResidual / 2) + 2 < 2^15
// Queries are made unsigned by adding kShift. A pair of products must fit 16 signed bits too: 255 * 128 does.
constexpr std::int32_t kShift = 128;
constexpr double kMaxPairSum = 127;  // of two magnitudes, which rounding may raise by 1

float choose_scale(const float* vector, std::int64_t rank) {
  double scale = FLT_MIN;
  for (std::int64_t first = 0; first < rank; first += kChunk) {
    scale = std::max(scale, wide_norm(vector + first, std::min(kChunk, rank - first)) / (kMaxLength - kMaxResidual));
  }
  double pair_sum = rank % 2 == 1 ? std::abs(vector[rank - 1]) : 0;
  for (std::int64_t index = 0; index + 1 < rank; index += 2) {
    pair_sum = std::max(pair_sum, double{std::abs(vector[index])} + std::abs(vector[index + 1]));
  }
  // The last factor keeps the conversion from rounding down.
  return static_cast<float>(std::max(scale, pair_sum / kMaxPairSum) * (1 + double{FLT_EPSILON}));
}

struct Chunk {
  std::array<std::int32_t, kChunk> codes{};
  std::int64_t n_pairs = 0;
  std::int32_t slack = 0;
};

Chunk round_chunk(const float* vector, std::int64_t rank, std::int64_t first, float scale) {
  const std::int64_t size = std::min(kChunk, rank - first);
  Chunk chunk;
  std::array<float, kChunk> residuals{};
  for (std::int64_t index = 0; index < size; ++index) {
    const float scaled = vector[first + index] / scale;
    chunk.codes[index] = static_cast<std::int32_t>(scaled + (kShift + 0.5F)) - kShift;
    residuals[index] = scaled - static_cast<float>(chunk.codes[index]);
  }
  const double residual = wide_norm(residuals.data(), size);
  chunk.n_pairs = (size + 1) / 2;
  chunk.slack = static_cast<std::int32_t>(residual * (kMaxLength + (residual / 2))) + 2;
  return chunk;
}

std::uint32_t two_bytes(std::int32_t low, std::int32_t high) {
  return (static_cast<std::uint32_t>(low) & 0xFFU) | ((static_cast<std::uint32_t>(high) & 0xFFU) << 8U);
}

}  // namespace

double rounding_margin(std::int64_t rank) { return std::expm1(static_cast<double>(rank + 8) * FLT_EPSILON); }

std::int64_t sketch_rows(std::int64_t rank) {
  return ((rank + 1) / 2) + std::max<std::int64_t>(1, (rank + kChunk - 1) / kChunk);
}

float sketch_candidate(const float* vector, std::int64_t rank, std::uint16_t* column) {
  const float scale = choose_scale(vector, rank);
  for (std::int64_t first = 0; first < rank; first += kChunk) {
    const Chunk chunk = round_chunk(vector, rank, first, scale);
    // The chunk's accumulator starts at its slack, less what adding kShift to the query's codes adds to the product.
    *column =
        static_cast<std::uint16_t>(chunk.slack - (kShift * std::accumulate(chunk.codes.begin(), chunk.codes.end(), 0)));
    column += kernels::kPanelWidth;
    for (std::int64_t pair = 0; pair < chunk.n_pairs; ++pair, column += kernels::kPanelWidth) {
      *column = static_cast<std::uint16_t>(two_bytes(chunk.codes[2 * pair], chunk.codes[(2 * pair) + 1]));
    }
  }
  return scale;
}

void sketch_query(kernels::SelectQuery& query, std::int64_t rank, std::uint32_t* codes) {
  query.codes = codes;
  query.scale = choose_scale(query.vector, rank);
  const double rounding = rounding_margin(rank) * kMaxLength * kMaxLength;
  double slack = 0;
  for (std::int64_t first = 0; first < rank; first += kChunk) {
    const Chunk chunk = round_chunk(query.vector, rank, first, query.scale);
    slack += chunk.slack + rounding;
    for (std::int64_t pair = 0; pair < chunk.n_pairs; ++pair) {
      *codes++ = 0x10001U * two_bytes(chunk.codes[2 * pair] + kShift, chunk.codes[(2 * pair) + 1] + kShift);
    }
  }
  query.slack = static_cast<float>(std::ceil(slack));
}

}  // namespace parlearn::detail
