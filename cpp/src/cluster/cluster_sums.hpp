#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "cluster/members.hpp"
#include "cluster/moments.hpp"

namespace parlearn::detail {

/// Each cluster's weight, mean and scatter, for dense rows, kept up to date by the rows whose labels changed.
/// This is the one step of an iteration that combines rows, in float64 and in an order that the data fixes.
/// A cluster is summed afresh when subtracting the rows that left may have caused cancellation.
class ClusterSums {
 public:
  ClusterSums(const Points& points, std::int64_t n_clusters, Run& run);

  /// Collective.
  void update(const std::vector<std::int32_t>& labels);

  /// These are of all ranks' rows, as in Moments.
  [[nodiscard]] double weight(std::int64_t cluster) const { return global().totals(cluster).weight; }
  void mean(std::int64_t cluster, double* values) const { global().mean(cluster, values); }
  [[nodiscard]] double error(std::int64_t cluster, const double* center) const {
    return global().error(cluster, center);
  }

 private:
  using Totals = Moments::Totals;

  [[nodiscard]] const Moments& global() const { return global_ ? *global_ : own_; }
  void update_own(const std::vector<std::int32_t>& labels);
  /// An entry is a row that joins the cluster, or the complement of one that leaves.
  void apply(const Members& changes);
  Totals add_entries(const RowList& entries, const double* origin, double* sums) const;

  const Points& points_;
  Run& run_;
  Buffer<std::int32_t> counted_;  ///< Each row's label + 1, as the sums have it.
  Moments own_;
  std::optional<Moments> global_;  ///< Only among ranks.
};

}  // namespace parlearn::detail
