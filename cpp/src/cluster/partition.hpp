#pragma once
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "cluster/centers.hpp"
#include "cluster/points.hpp"

namespace parlearn::detail {

/// Rows divided among centres, and the two steps of Lloyd's algorithm. Between steps a caller may change the centres
/// and their activity at will, but not the number of slots.
///
/// Among ranks, the steps are collective. Labels, costs and margins are of a rank's own rows; the centres, weights and
/// errors are of all rows, with the same bits everywhere.
class Partition {
 public:
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  virtual ~Partition() = default;

  [[nodiscard]] virtual const char* solver() const = 0;
  /// Gives each row its best centre, then sets `weights` and `errors`.
  virtual void assign() = 0;
  /// Puts these rows in these clusters, whatever they cost there, then sets `weights`. Some may be kOnOtherRank.
  virtual void relabel(const std::vector<std::int32_t>& rows, const std::vector<std::int32_t>& slots) = 0;
  /// Moves the centre of each cluster with weight to its mean or median, or if `supports_over_relaxation`, `relaxation`
  /// times as far. Returns the sum of the squared moves, which is 0 only if nothing moved.
  virtual double move_centers(double relaxation) = 0;
  [[nodiscard]] bool supports_over_relaxation() const { return is_squared_distance(points.metric()); }
  /// Each row's cost at its own centre, as of assign().
  virtual void costs(const RowList& range, double* out) const = 0;
  /// Roughly how much more each row would cost at its second-best centre, as of assign().
  virtual void margins(const RowList& rows, double* out) const = 0;

  /// As mean_variance, and quicker if the clusters' sums are at hand. The rows must be assigned.
  [[nodiscard]] virtual double variance() const;

  [[nodiscard]] double loss() const { return std::accumulate(errors.begin(), errors.end(), 0.0); }

  const Points& points;
  Run& run;
  Centers centers;
  std::vector<std::int32_t> labels;
  std::vector<double> weights;  ///< By slot.
  std::vector<double> errors;   ///< By slot: the weighted sum of its rows' costs.

 protected:
  Partition(const Points& rows, Centers start, Run& threads);
};

/// Nothing is assigned yet.
std::unique_ptr<Partition> make_partition(const Points& points, Centers centers, Run& run);

/// Collective: the loss of one cluster, for each unit of weight and each feature.
double mean_variance(const Points& points, Run& run);

/// Moves the centre of each cluster that has rows to its median, or `relaxation` times as far as its mean. Returns
/// the sum of the squared moves.
double fit_centers(const Points& points, const std::vector<std::int32_t>& labels, Centers& centers, Run& run,
                   double relaxation = 1);

}  // namespace parlearn::detail
