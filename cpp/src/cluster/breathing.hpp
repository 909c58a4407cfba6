#pragma once
// Breathing k-means (Fritzke, 2020): split the clusters with the most error, run Lloyd's algorithm, drop as many of the
// centres that would be missed least, and run it again. Breaths get shallower each time that one does not help.
#include <cstdint>
#include <functional>

#include "cluster/partition.hpp"

namespace parlearn::detail {

/// The spare slots that breathing needs, for this many clusters.
std::int64_t breath_depth(std::int64_t n_clusters);

struct BreathingLimits {
  int max_iter = 0;  ///< Of one run of Lloyd's algorithm.
  int budget = 0;    ///< No breath starts after this many iterations in all.
  /// Lets the centres settle for longer, so that a breath's small gain is not hidden by what is left to settle.
  bool is_patient = false;
};

/// Leaves the partition assigned to the best centres seen, which are as many as were active. It must be assigned
/// already. `after_each` gets the least loss so far.
void breathe(Partition& partition, const BreathingLimits& limits, std::uint64_t seed,
             const std::function<void(double)>& after_each = {});

/// Lloyd's algorithm with long strides, until it gains at most this share of the loss. Returns the iterations.
int descend(Partition& partition, int max_iter, double least_gain);

}  // namespace parlearn::detail
