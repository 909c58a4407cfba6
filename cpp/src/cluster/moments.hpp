#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"

namespace parlearn::detail {

/// Each cluster's weight and its first and second moments about a shifted origin (the shifted-data algorithm for the
/// variance). The origin is at or near one of the cluster's rows, so data far from zero loses no digits, and the mean
/// of equal rows is exact.
class Moments {
 public:
  struct Totals {
    std::int64_t count = 0;
    double weight = 0;
    double squares = 0;
    double removed_weight = 0;
    double removed_squares = 0;

    void add(const Totals& more);
  };

  Moments(std::int64_t n_clusters, std::int64_t cols);

  [[nodiscard]] std::int64_t n_clusters() const { return static_cast<std::int64_t>(totals_.size()); }
  /// The length of an origin or of a cluster's sums, which are padded with zeros.
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] double* origin(std::int64_t cluster) { return &origins_[cluster * stride_]; }
  [[nodiscard]] double* sums(std::int64_t cluster) { return &sums_[cluster * stride_]; }
  [[nodiscard]] Totals& totals(std::int64_t cluster) { return totals_[cluster]; }
  [[nodiscard]] const Totals& totals(std::int64_t cluster) const { return totals_[cluster]; }

  void clear(std::int64_t cluster);
  /// Must follow any change to a cluster's sums.
  void update_scatter(std::int64_t cluster);
  /// Has so much cancelled that the cluster needs another origin?
  [[nodiscard]] bool has_cancellation(std::int64_t cluster) const;

  /// These need a cluster with weight.
  void mean(std::int64_t cluster, double* values) const;
  /// The weighted sum of squared distances from the cluster's rows to `center`.
  [[nodiscard]] double error(std::int64_t cluster, const double* center) const;

  /// Collective: becomes the sum of every rank's `own`, in one reduction unless an origin must change.
  /// Origins persist between calls, so the same clusters give the same bits again, and Lloyd's algorithm reaches a
  /// fixed point.
  void allreduce(const Moments& own, Run& run);

 private:
  void sum_over_ranks(const Moments& own, Run& run);

  std::int64_t cols_;
  std::int64_t stride_;
  Buffer<double> origins_;
  Buffer<double> sums_;  ///< Then two more values for each cluster, so that one reduction carries its totals too.
  std::vector<Totals> totals_;
  std::vector<double> scatters_;
};

}  // namespace parlearn::detail
