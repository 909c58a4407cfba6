#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"

namespace parlearn::detail {

/// Each cluster's weight, and the weighted sums of its rows' offsets from an anchor and of their squares. The anchor is
/// one of its rows, or as near, so that an origin far away costs no digits and equal rows give their own value back.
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
  /// The length of an anchor or of a cluster's sums, which are padded with zeros.
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] double* anchor(std::int64_t cluster) { return &anchors_[cluster * stride_]; }
  [[nodiscard]] double* sums(std::int64_t cluster) { return &sums_[cluster * stride_]; }
  [[nodiscard]] Totals& totals(std::int64_t cluster) { return totals_[cluster]; }
  [[nodiscard]] const Totals& totals(std::int64_t cluster) const { return totals_[cluster]; }

  void clear(std::int64_t cluster);
  /// Must follow any change to a cluster's sums.
  void measure_spread(std::int64_t cluster);
  /// Has so much cancelled that the cluster needs another anchor?
  [[nodiscard]] bool is_worn(std::int64_t cluster) const;

  /// These need a cluster with weight.
  void mean(std::int64_t cluster, double* values) const;
  /// The weighted sum of squared distances from the cluster's rows to `center`.
  [[nodiscard]] double error(std::int64_t cluster, const double* center) const;

  /// Collective: becomes the sum of every rank's `own`, in one reduction unless an anchor must change.
  /// Anchors outlast the call, so the same clusters give the same bits again, and Lloyd's algorithm comes to rest.
  void pool(const Moments& own, Run& run);

 private:
  void add_up_ranks(const Moments& own, Run& run);

  std::int64_t cols_;
  std::int64_t stride_;
  Buffer<double> anchors_;
  Buffer<double> sums_;  ///< Then two more values for each cluster, in which its totals travel.
  std::vector<Totals> totals_;
  std::vector<double> spreads_;
};

}  // namespace parlearn::detail
