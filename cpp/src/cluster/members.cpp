#include "cluster/members.hpp"

#include <limits>
#include <numeric>
#include <utility>

#include "core/feature_rows.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

using Ranked = std::pair<double, std::int32_t>;  // minus the key, and the row

// The first `count` of all ranks' sorted rows.
std::vector<std::int32_t> merge_ranks(const std::vector<Ranked>& own, std::int64_t count, Ranks& ranks) {
  std::vector<double> keys(own.size());
  std::transform(own.begin(), own.end(), keys.begin(), [](const Ranked& ranked) { return ranked.first; });
  RankRanges rank_ranges;
  keys = ranks.allgatherv<double>(keys, &rank_ranges);
  std::vector<std::int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto left, auto right) { return keys[left] < keys[right]; });
  std::vector<std::int32_t> rows(std::min(count, rank_ranges.total()), kOnOtherRank);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (rank_ranges.owner(order[at]) == ranks.rank())
      rows[at] = own[order[at] - rank_ranges.begin(ranks.rank())].second;
  }
  return rows;
}

Centers allgather_rows(const Points& points, const std::vector<std::int32_t>& rows,
                       void (Points::*read)(std::int64_t, double*) const, Run& run) {
  Centers found(rows.size(), points.cols());
  run.for_ranges(found.slots(), grain_for(found.cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t slot = begin; slot < end; ++slot) {
      if (rows[slot] != kOnOtherRank) (points.*read)(rows[slot], found.row(slot));
    }
  });
  run.ranks().sum(found.values.data(), found.slots() * found.cols);
  return found;
}

}  // namespace

Members members_of(const Points& points, const std::vector<std::int32_t>& labels, std::int64_t n_clusters, Run& run) {
  return sort_by_cluster(points.rows(), n_clusters, run, [&](std::int64_t begin, std::int64_t end, const auto& put) {
    const bool weighted = points.is_weighted();
    for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
      if (!weighted || points.weight(row) > 0) put(labels[row], row);
    }
  });
}

std::vector<std::int32_t> top_rows(const Points& points, std::int64_t count, const RowKeys& keys_of, Run& run) {
  constexpr double kExcluded = std::numeric_limits<double>::infinity();
  struct alignas(64) TopRows {
    std::vector<Ranked> rows;
    double limit = kExcluded;
  };
  const auto trim = [count](TopRows& top) {
    if (static_cast<std::int64_t>(top.rows.size()) <= count) return;
    std::nth_element(top.rows.begin(), top.rows.begin() + count - 1, top.rows.end());
    top.rows.resize(count);
    top.limit = top.rows.back().first;
  };
  // The order is total, so the result does not depend on which thread saw a row.
  std::vector<TopRows> by_thread(run.threads());
  const std::int64_t grain = std::min<std::int64_t>(8192, feature_grain(points.matrix()));
  run.for_ranges(points.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    std::vector<double> keys(end - begin);
    keys_of({nullptr, begin, end - begin}, keys.data(), thread);
    TopRows& top = by_thread[thread];
    for (std::int64_t row = begin; row < end; ++row) {
      if (-keys[row - begin] < top.limit) top.rows.emplace_back(-keys[row - begin], row);
    }
    if (static_cast<std::int64_t>(top.rows.size()) > 2 * count) trim(top);
  });
  TopRows all;
  for (const TopRows& top : by_thread) all.rows.insert(all.rows.end(), top.rows.begin(), top.rows.end());
  trim(all);
  std::sort(all.rows.begin(), all.rows.end());
  return merge_ranks(all.rows, count, run.ranks());
}

Centers values_at(const Points& points, const std::vector<std::int32_t>& rows, Run& run) {
  return allgather_rows(points, rows, &Points::read, run);
}

Centers centers_at(const Points& points, const std::vector<std::int32_t>& rows, Run& run) {
  return allgather_rows(points, rows, &Points::read_as_center, run);
}

}  // namespace parlearn::detail
