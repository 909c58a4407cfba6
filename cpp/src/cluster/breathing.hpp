#pragma once
// Breathing k-means (Fritzke, 2020): split the clusters with the most error, run Lloyd's algorithm, drop as many of the
// centres that would be missed least, and run it again. A cycle that does not help reduces the number of centres added
// (the depth).
#include <cstdint>
#include <functional>
#include <limits>

#include "cluster/partition.hpp"

namespace parlearn::detail {

/// The spare slots that breathing needs, for this many clusters.
std::int64_t breath_depth(std::int64_t n_clusters);

struct BreathingLimits {
  int max_iter = 0;  ///< Of one run of Lloyd's algorithm.
  int budget = 0;    ///< No cycle starts after this many iterations in all.
  /// Runs Lloyd's algorithm closer to convergence, so that a cycle's small gain is not masked by unfinished descent.
  bool runs_longer = false;
  /// Nor does one start after this many iterations in cycles that gained too little to repay them.
  int patience = std::numeric_limits<int>::max();
  double min_gain = 0;  ///< A run ends at an iteration that gains this share of the loss, if not sooner.
};

/// Leaves the partition assigned to the best centres seen, which are as many as were active. It must be assigned
/// already. `after_each` gets the least loss so far.
void breathing_kmeans(Partition& partition, const BreathingLimits& limits, std::uint64_t seed,
                      const std::function<void(double)>& after_each = {});

/// Lloyd's algorithm with over-relaxation, until it gains at most this share of the loss. Returns the iterations.
int run_over_relaxed_lloyd(Partition& partition, int max_iter, double min_gain);

}  // namespace parlearn::detail
