#include "cluster/cluster_sums.hpp"

#include <algorithm>
#include <array>

#include "cluster/centers.hpp"
#include "kernels/centers_api.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr double kMostWear = 1e6;  // what was added up, over what is left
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

// Offsets from the heaviest row add up to at most the spread times the number of rows.
std::int32_t heaviest(const Points& points, const RowList& rows) {
  const auto is_lighter = [&](std::int32_t left, std::int32_t right) {
    return points.weight(left) < points.weight(right);
  };
  return *std::max_element(rows.ids, rows.ids + (points.is_weighted() ? rows.count : 1), is_lighter);
}

}  // namespace

void ClusterSums::Totals::add(const Totals& more) {
  count += more.count;
  weight += more.weight;
  squares += more.squares;
  removed_weight += more.removed_weight;
  removed_squares += more.removed_squares;
}

ClusterSums::ClusterSums(const Points& points, std::int64_t n_clusters, Run& run)
    : points_(points),
      run_(run),
      stride_((points.cols() + 7) / 8 * 8),
      counted_(points.rows()),
      anchors_(n_clusters * stride_),
      sums_(n_clusters * stride_),
      totals_(n_clusters),
      spreads_(n_clusters) {}

void ClusterSums::update(const std::vector<std::int32_t>& labels) {
  const auto n_clusters = static_cast<std::int64_t>(totals_.size());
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

  std::vector<std::uint8_t> worn(n_clusters);
  for (std::int64_t cluster = 0; cluster < n_clusters; ++cluster) {
    if (changes.of(cluster).count == 0) continue;
    worn[cluster] = totals_[cluster].count > 0 && is_worn(cluster) ? 1 : 0;
    if (worn[cluster] != 0 || totals_[cluster].count == 0) clear(cluster);
  }
  if (std::find(worn.begin(), worn.end(), 1) == worn.end()) return;
  changes = {};
  apply(sort_by_cluster(points_.rows(), n_clusters, run_, [&](std::int64_t begin, std::int64_t end, const auto& put) {
    for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
      if (worn[labels[row]] != 0 && points_.weight(row) > 0) put(labels[row], row);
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
  const std::int64_t part_size = std::max<std::int64_t>(kBatch, (1 << 18) / (points_.cols() + 16));
  std::vector<Part> parts;
  std::vector<std::int64_t> first_parts;  // of each cluster that changes
  std::int64_t n_extra = 0;
  for (std::size_t cluster = 0; cluster < totals_.size(); ++cluster) {
    const RowList entries = changes.of(cluster);
    if (entries.count == 0) continue;
    if (totals_[cluster].count == 0) points_.read(heaviest(points_, entries), &anchors_[cluster * stride_]);
    first_parts.push_back(parts.size());
    for (std::int64_t first = 0; first < entries.count; first += part_size) {
      parts.push_back({static_cast<std::int64_t>(cluster),
                       part_of(entries, first, first + part_size),
                       first > 0 ? n_extra++ : -1,
                       {}});
    }
  }
  if (parts.empty()) return;
  const auto n_parts = static_cast<std::int64_t>(parts.size());
  const auto n_changed = static_cast<std::int64_t>(first_parts.size());
  first_parts.push_back(n_parts);

  Buffer<double> extra(n_extra * stride_);
  const std::int64_t part_cost = changes.entries.size() * (points_.cols() + 16) / n_parts;
  run_.for_ranges(n_parts, grain_for(part_cost), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (Part* part = &parts[begin]; part != parts.data() + end; ++part) {
      double* sums = part->extra_row < 0 ? &sums_[part->cluster * stride_] : &extra[part->extra_row * stride_];
      part->totals = add_entries(part->entries, &anchors_[part->cluster * stride_], sums);
    }
  });
  const std::int64_t grain = grain_for(n_parts * stride_ / n_changed);
  run_.for_ranges(n_changed, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = first_parts[begin]; at < first_parts[end]; ++at) {
      const Part& part = parts[at];
      totals_[part.cluster].add(part.totals);
      double* sums = &sums_[part.cluster * stride_];
      for (std::int64_t col = 0; part.extra_row >= 0 && col < stride_; ++col) {
        sums[col] += extra[(part.extra_row * stride_) + col];
      }
      if (at + 1 == n_parts || parts[at + 1].cluster != part.cluster) spreads_[part.cluster] = spread(part.cluster);
    }
  });
}

ClusterSums::Totals ClusterSums::add_entries(const RowList& entries, const double* anchor, double* sums) const {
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
    kernels::active().centers->add_offsets(points_.dense(), {rows.data(), 0, count}, weights.data(), anchor, sums,
                                           squares.data());
    for (std::int64_t at = 0; at < count; ++at) {
      const double removed = (std::abs(weights[at]) - weights[at]) / 2;
      totals.add({0, weights[at], weights[at] * squares[at], removed, removed * squares[at]});
    }
  }
  return totals;
}

void ClusterSums::clear(std::int64_t cluster) {
  totals_[cluster] = {};
  spreads_[cluster] = 0;
  std::fill_n(&sums_[cluster * stride_], stride_, 0.0);
}

double ClusterSums::spread(std::int64_t cluster) const {
  const Totals& totals = totals_[cluster];
  if (!(totals.weight > 0)) return 0;
  const double* sums = &sums_[cluster * stride_];
  const double share = 1 / totals.weight;
  double shift = 0;
#pragma omp simd simdlen(8) reduction(+ : shift)
  for (std::int64_t col = 0; col < stride_; ++col) shift += sums[col] * (sums[col] * share);
  return std::max(0.0, totals.squares - shift);
}

bool ClusterSums::is_worn(std::int64_t cluster) const {
  const Totals& totals = totals_[cluster];
  return totals.removed_weight > kMostWear * totals.weight ||
         totals.squares + totals.removed_squares > kMostWear * spreads_[cluster];
}

void ClusterSums::mean(std::int64_t cluster, double* values) const {
  const double* anchor = &anchors_[cluster * stride_];
  const double* sums = &sums_[cluster * stride_];
  const double weight = totals_[cluster].weight;
  const std::int64_t cols = points_.cols();
  // In this form the mean of whole numbers is rounded once, so that their ties fall as they would for plain sums.
#pragma omp simd
  for (std::int64_t col = 0; col < cols; ++col) values[col] = ((anchor[col] * weight) + sums[col]) / weight;
  for (std::int64_t col = 0; col < cols; ++col) values[col] = sums[col] == 0 ? anchor[col] : values[col];
}

double ClusterSums::error(std::int64_t cluster, const double* center) const {
  const double* anchor = &anchors_[cluster * stride_];
  const double* sums = &sums_[cluster * stride_];
  const double share = 1 / totals_[cluster].weight;
  const std::int64_t cols = points_.cols();
  double squares = 0;
#pragma omp simd simdlen(8) reduction(+ : squares)
  for (std::int64_t col = 0; col < cols; ++col) {
    const double difference = (center[col] - anchor[col]) - (sums[col] * share);
    squares += difference * difference;
  }
  return spreads_[cluster] + (totals_[cluster].weight * squares);
}

}  // namespace parlearn::detail
