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
  RankRanges whose;
  keys = ranks.allgatherv<double>(keys, &whose);
  std::vector<std::int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto left, auto right) { return keys[left] < keys[right]; });
  std::vector<std::int32_t> rows(std::min(count, whose.total()), kElsewhere);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (whose.owner(order[at]) == ranks.rank()) rows[at] = own[order[at] - whose.begin(ranks.rank())].second;
  }
  return rows;
}

Centers share_rows(const Points& points, const std::vector<std::int32_t>& rows,
                   void (Points::*read)(std::int64_t, double*) const, Run& run) {
  Centers found(rows.size(), points.cols());
  run.for_ranges(found.slots(), grain_for(found.cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t slot = begin; slot < end; ++slot) {
      if (rows[slot] != kElsewhere) (points.*read)(rows[slot], found.row(slot));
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

std::vector<std::int32_t> highest_rows(const Points& points, std::int64_t count, const RowKeys& keys_of, Run& run) {
  constexpr double kLeftOut = std::numeric_limits<double>::infinity();
  struct alignas(64) Leaders {
    std::vector<Ranked> rows;
    double limit = kLeftOut;
  };
  const auto trim = [count](Leaders& leaders) {
    if (static_cast<std::int64_t>(leaders.rows.size()) <= count) return;
    std::nth_element(leaders.rows.begin(), leaders.rows.begin() + count - 1, leaders.rows.end());
    leaders.rows.resize(count);
    leaders.limit = leaders.rows.back().first;
  };
  // The order is total, so the result does not depend on which thread saw a row.
  std::vector<Leaders> by_thread(run.threads());
  const std::int64_t grain = std::min<std::int64_t>(8192, feature_grain(points.matrix()));
  run.for_ranges(points.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    std::vector<double> keys(end - begin);
    keys_of({nullptr, begin, end - begin}, keys.data(), thread);
    Leaders& leaders = by_thread[thread];
    for (std::int64_t row = begin; row < end; ++row) {
      if (-keys[row - begin] < leaders.limit) leaders.rows.emplace_back(-keys[row - begin], row);
    }
    if (static_cast<std::int64_t>(leaders.rows.size()) > 2 * count) trim(leaders);
  });
  Leaders all;
  for (const Leaders& leaders : by_thread) all.rows.insert(all.rows.end(), leaders.rows.begin(), leaders.rows.end());
  trim(all);
  std::sort(all.rows.begin(), all.rows.end());
  return merge_ranks(all.rows, count, run.ranks());
}

Centers values_at(const Points& points, const std::vector<std::int32_t>& rows, Run& run) {
  return share_rows(points, rows, &Points::read, run);
}

Centers centers_at(const Points& points, const std::vector<std::int32_t>& rows, Run& run) {
  return share_rows(points, rows, &Points::read_as_center, run);
}

}  // namespace parlearn::detail
