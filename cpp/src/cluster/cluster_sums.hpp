#pragma once
#include <cstdint>
#include <vector>

#include "cluster/members.hpp"

namespace parlearn::detail {

/// Each cluster's weight, mean and spread, for dense rows, kept up to date by the rows whose labels changed.
/// This is the one step of an iteration that combines rows, in float64 and in an order that the data fixes.
///
/// Sums are of offsets from one of the cluster's rows, so that an origin far away costs no digits and equal rows give
/// their own value back. A cluster is summed afresh once rows that left may have taken its digits with them.
class ClusterSums {
 public:
  ClusterSums(const Points& points, std::int64_t n_clusters, Run& run);

  void update(const std::vector<std::int32_t>& labels);

  [[nodiscard]] double weight(std::int64_t cluster) const { return totals_[cluster].weight; }
  /// These need a cluster with weight.
  void mean(std::int64_t cluster, double* values) const;
  /// The weighted sum of squared distances from the cluster's rows to `center`.
  [[nodiscard]] double error(std::int64_t cluster, const double* center) const;

 private:
  struct Totals {
    std::int64_t count = 0;
    double weight = 0;
    double squares = 0;
    double removed_weight = 0;
    double removed_squares = 0;

    void add(const Totals& more);
  };

  /// An entry is a row that joins the cluster, or the complement of one that leaves.
  void apply(const Members& changes);
  Totals add_entries(const RowList& entries, const double* anchor, double* sums) const;
  void clear(std::int64_t cluster);
  [[nodiscard]] double spread(std::int64_t cluster) const;
  [[nodiscard]] bool is_worn(std::int64_t cluster) const;

  const Points& points_;
  Run& run_;
  std::int64_t stride_;
  Buffer<std::int32_t> counted_;  ///< Each row's label + 1, as the sums have it.
  Buffer<double> anchors_;
  Buffer<double> sums_;
  std::vector<Totals> totals_;
  std::vector<double> spreads_;
};

}  // namespace parlearn::detail
