#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "cluster/centers.hpp"
#include "cluster/points.hpp"
#include "core/dense.hpp"

namespace parlearn::detail {

/// A list of entries for each cluster, each in the order of the rows.
struct Members {
  std::vector<std::int64_t> offsets;
  Buffer<std::int32_t> entries;

  [[nodiscard]] RowList of(std::int64_t cluster) const {
    return {entries.data() + offsets[cluster], 0, offsets[cluster + 1] - offsets[cluster]};
  }
};

/// A parallel counting sort. emit(begin, end, put) calls put(cluster, entry) for that range of rows; it is run twice.
template <class Emit>
Members sort_by_cluster(std::int64_t n_rows, std::int64_t n_clusters, Run& run, const Emit& emit) {
  // A sort of few rows is over before threads could start.
  const std::int64_t least = std::int64_t{1} << (n_rows <= (1 << 17) ? 17 : 15);
  const std::int64_t grain = std::max({least, 16 * n_clusters, (n_rows / 256) + 1});
  const std::int64_t n_ranges = (n_rows + grain - 1) / grain;
  const std::int64_t stride = padded(n_clusters);
  Buffer<std::int64_t> next(n_ranges * stride);
  run.for_ranges(n_rows, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::int64_t* counts = &next[begin / grain * stride];
    emit(begin, end, [=](std::int32_t cluster, std::int32_t /*entry*/) { ++counts[cluster]; });
  });
  Members members{std::vector<std::int64_t>(n_clusters + 1), {}};
  std::int64_t total = 0;
  for (std::int64_t cluster = 0; cluster < n_clusters; ++cluster) {
    for (std::int64_t range = 0; range < n_ranges; ++range) {
      total += std::exchange(next[(range * stride) + cluster], total);
    }
    members.offsets[cluster + 1] = total;
  }
  members.entries = Buffer<std::int32_t>(total);
  run.for_ranges(total > 0 ? n_rows : 0, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::int64_t* places = &next[begin / grain * stride];
    std::int32_t* entries = members.entries.data();
    emit(begin, end, [=](std::int32_t cluster, std::int32_t entry) { entries[places[cluster]++] = entry; });
  });
  return members;
}

/// Each cluster's rows that have weight.
Members members_of(const Points& points, const std::vector<std::int32_t>& labels, std::int64_t n_clusters, Run& run);

/// Writes a key for each of these rows. Minus infinity leaves one out.
using RowKeys = std::function<void(const RowList& range, double* keys, int thread)>;

/// All ranks list chosen rows in the same order. The rank that owns a row lists its local index, and the others list
/// this value.
inline constexpr std::int32_t kOnOtherRank = -1;

/// Up to `count` rows of all ranks with the highest keys, highest first; of equals, the first.
std::vector<std::int32_t> top_rows(const Points& points, std::int64_t count, const RowKeys& keys_of, Run& run);

/// Gives every rank the chosen rows' values: as they are, or brought into the centres' domain.
Centers values_at(const Points& points, const std::vector<std::int32_t>& rows, Run& run);
Centers centers_at(const Points& points, const std::vector<std::int32_t>& rows, Run& run);

}  // namespace parlearn::detail
