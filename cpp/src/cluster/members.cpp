#include "cluster/members.hpp"

#include <limits>
#include <utility>

#include "core/feature_rows.hpp"

namespace parlearn::detail {

Members members_of(const Points& points, const std::vector<std::int32_t>& labels, std::int64_t n_clusters, Run& run) {
  return sort_by_cluster(points.rows(), n_clusters, run, [&](std::int64_t begin, std::int64_t end, const auto& put) {
    const bool weighted = points.is_weighted();
    for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
      if (!weighted || points.weight(row) > 0) put(labels[row], row);
    }
  });
}

std::vector<std::int32_t> highest_rows(const Points& points, std::int64_t count, const RowKeys& keys_of, Run& run) {
  using Ranked = std::pair<double, std::int32_t>;  // minus the key, and the row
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
  std::vector<std::int32_t> rows(all.rows.size());
  std::transform(all.rows.begin(), all.rows.end(), rows.begin(), [](const Ranked& ranked) { return ranked.second; });
  return rows;
}

}  // namespace parlearn::detail
