#pragma once
// The first level of a parallel sort: entries go to buckets, each small enough to finish in cache.
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"

namespace parlearn::detail {

inline constexpr std::int64_t kChunkEntries = 1 << 17;

inline std::int64_t chunk_count(std::int64_t size) { return (size + kChunkEntries - 1) / kChunkEntries; }
inline std::int64_t chunk_end(std::int64_t chunk, std::int64_t size) {
  return std::min(size, (chunk + 1) * kChunkEntries);
}

/// About 2^15 entries a bucket, to fit a core's cache, and at most 2^10 buckets, so that the scatter's cursors do too.
inline std::int64_t bucket_count(std::int64_t size) { return std::clamp<std::int64_t>(size >> 15U, 1, 1 << 10); }

/// For buckets of consecutive rows: row r is in bucket r >> shift, and its place there fits 16 bits.
inline unsigned bucket_shift(std::int32_t rows, std::int64_t size) {
  unsigned shift = 0;
  while (shift < 16 && (rows >> shift) >= bucket_count(size)) ++shift;
  return shift;
}

/// count(chunk, counts) adds 1 to the bucket of each entry of a chunk; scatter(chunk, cursors) then stores each at
/// cursors[bucket]++. Entries keep their order within a bucket. Returns where each bucket starts, and the last ends.
template <class Count, class Scatter>
std::vector<std::int64_t> scatter_into_buckets(std::int64_t chunks, std::int64_t buckets, const Count& count,
                                               const Scatter& scatter, Run& run) {
  const std::int64_t stride = (buckets + 7) / 8 * 8;
  Buffer<std::int64_t> cursors(chunks * stride);
  run.for_each(chunks, [&](std::int64_t chunk, int /*thread*/) { count(chunk, &cursors[chunk * stride]); });
  std::vector<std::int64_t> starts(buckets + 1);
  std::int64_t position = 0;
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      position += std::exchange(cursors[(chunk * stride) + bucket], position);
    }
    starts[bucket + 1] = position;
  }
  run.for_each(chunks, [&](std::int64_t chunk, int /*thread*/) { scatter(chunk, &cursors[chunk * stride]); });
  return starts;
}

}  // namespace parlearn::detail
