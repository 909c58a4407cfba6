#include "cluster/cluster_sums.hpp"

#include <algorithm>
#include <array>

#include "cluster/centers.hpp"
#include "kernels/centers_api.hpp"
#include "kernels/dispatch.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kBatch = 256;

// Calls visit(row) for each row whose label is not the one counted.
template <class Visit>
void for_changed(const std::int32_t* labels, const std::int32_t* counted, std::int64_t begin, std::int64_t end,
                 const Visit& visit) {
  constexpr std::int64_t kRun = 16;
  std::array<std::int32_t, kBatch + 1> rows{};
  for (std::int64_t first = begin; first < end; first += kBatch) {
    std::int64_t count = 0;
    for (std::int64_t top = first; top < std::min(end, first + kBatch); top += kRun) {
      std::int32_t differs = top + kRun <= end ? 0 : 1;
      if (differs == 0) {
#pragma omp simd reduction(| : differs)
        for (std::int64_t row = top; row < top + kRun; ++row) differs |= (labels[row] + 1) ^ counted[row];
      }
      for (std::int64_t row = top; differs != 0 && row < std::min(end, top + kRun); ++row) {
        rows[count] = static_cast<std::int32_t>(row);
        count += labels[row] + 1 != counted[row] ? 1 : 0;
      }
    }
    for (std::int64_t at = 0; at < count; ++at) visit(rows[at]);
  }
}

// Offsets from the heaviest row add up to at most the scatter times the number of rows.
std::int32_t heaviest(const Points& points, const RowList& rows) {
  const auto is_lighter = [&](std::int32_t left, std::int32_t right) {
    return points.weight(left) < points.weight(right);
  };
  return *std::max_element(rows.ids, rows.ids + (points.is_weighted() ? rows.count : 1), is_lighter);
}

}  // namespace

ClusterSums::ClusterSums(const Points& points, std::int64_t n_clusters, Run& run)
    : points_(points), run_(run), counted_(points.rows()), own_(n_clusters, points.cols()) {
  if (!run.ranks().is_single()) global_.emplace(n_clusters, points.cols());
}

void ClusterSums::update(const std::vector<std::int32_t>& labels) {
  update_own(labels);
  if (global_) global_->allreduce(own_, run_);
}

void ClusterSums::update_own(const std::vector<std::int32_t>& labels) {
  const auto n_clusters = own_.n_clusters();
  Members changes = sort_by_cluster(points_.rows(), n_clusters, run_, [&](auto begin, auto end, const auto& put) {
    for_changed(labels.data(), counted_.data(), begin, end, [&](std::int32_t row) {
      if (points_.weight(row) == 0) return;
      put(labels[row], row);
      if (counted_[row] > 0) put(counted_[row] - 1, ~row);
    });
  });
  apply(changes);
  run_.for_ranges(changes.entries.size(), 1 << 15, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) {
      if (const std::int32_t row = changes.entries[at]; row >= 0) counted_[row] = labels[row] + 1;
    }
  });

  std::vector<std::uint8_t> inexact(n_clusters);
  for (std::int64_t cluster = 0; cluster < n_clusters; ++cluster) {
    if (changes.of(cluster).count == 0) continue;
    inexact[cluster] = own_.totals(cluster).count > 0 && own_.has_cancellation(cluster) ? 1 : 0;
    if (inexact[cluster] != 0 || own_.totals(cluster).count == 0) own_.clear(cluster);
  }
  if (std::find(inexact.begin(), inexact.end(), 1) == inexact.end()) return;
  changes = {};
  apply(sort_by_cluster(points_.rows(), n_clusters, run_, [&](std::int64_t begin, std::int64_t end, const auto& put) {
    for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
      if (inexact[labels[row]] != 0 && points_.weight(row) > 0) put(labels[row], row);
    }
  }));
}

void ClusterSums::apply(const Members& changes) {
  // A long list is cut into parts. The first adds to the cluster's sums, and each other to a row of `extra`.
  struct Part {
    std::int64_t cluster;
    RowList entries;
    std::int64_t extra_row;
    Totals totals;
  };
  const std::int64_t stride = own_.stride();
  const std::int64_t part_size = std::max<std::int64_t>(kBatch, (1 << 18) / (points_.cols() + 16));
  std::vector<Part> parts;
  std::vector<std::int64_t> first_parts;  // of each cluster that changes
  std::int64_t n_extra = 0;
  for (std::int64_t cluster = 0; cluster < own_.n_clusters(); ++cluster) {
    const RowList entries = changes.of(cluster);
    if (entries.count == 0) continue;
    if (own_.totals(cluster).count == 0) points_.read(heaviest(points_, entries), own_.origin(cluster));
    first_parts.push_back(parts.size());
    for (std::int64_t first = 0; first < entries.count; first += part_size) {
      parts.push_back({cluster, part_of(entries, first, first + part_size), first > 0 ? n_extra++ : -1, {}});
    }
  }
  if (parts.empty()) return;
  const auto n_parts = static_cast<std::int64_t>(parts.size());
  const auto n_changed = static_cast<std::int64_t>(first_parts.size());
  first_parts.push_back(n_parts);

  Buffer<double> extra(n_extra * stride);
  const std::int64_t part_cost = changes.entries.size() * (points_.cols() + 16) / n_parts;
  run_.for_ranges(n_parts, grain_for(part_cost), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (Part* part = &parts[begin]; part != parts.data() + end; ++part) {
      double* sums = part->extra_row < 0 ? own_.sums(part->cluster) : &extra[part->extra_row * stride];
      part->totals = add_entries(part->entries, own_.origin(part->cluster), sums);
    }
  });
  const std::int64_t grain = grain_for(n_parts * stride / n_changed);
  run_.for_ranges(n_changed, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = first_parts[begin]; at < first_parts[end]; ++at) {
      const Part& part = parts[at];
      own_.totals(part.cluster).add(part.totals);
      double* sums = own_.sums(part.cluster);
      for (std::int64_t col = 0; part.extra_row >= 0 && col < stride; ++col) {
        sums[col] += extra[(part.extra_row * stride) + col];
      }
      if (at + 1 == n_parts || parts[at + 1].cluster != part.cluster) own_.update_scatter(part.cluster);
    }
  });
}

ClusterSums::Totals ClusterSums::add_entries(const RowList& entries, const double* origin, double* sums) const {
  std::array<std::int32_t, kBatch> rows;
  std::array<double, kBatch> weights;
  std::array<double, kBatch> squares;
  Totals totals;
  for (std::int64_t first = 0; first < entries.count; first += kBatch) {
    const std::int64_t count = std::min(kBatch, entries.count - first);
    for (std::int64_t at = 0; at < count; ++at) {
      const std::int32_t entry = entries.ids[first + at];
      const std::int32_t sign = entry < 0 ? -1 : 1;
      rows[at] = std::max(entry, ~entry);
      weights[at] = sign * points_.given_weight(rows[at]);
      totals.count += sign;
    }
    kernels::active().centers->add_offsets(points_.dense(), {rows.data(), 0, count}, weights.data(), origin, sums,
                                           squares.data());
    for (std::int64_t at = 0; at < count; ++at) {
      const double removed = (std::abs(weights[at]) - weights[at]) / 2;
      totals.add({0, weights[at], weights[at] * squares[at], removed, removed * squares[at]});
    }
  }
  return totals;
}

}  // namespace parlearn::detail
