#pragma once
#include <functional>

#include "cluster/partition.hpp"

namespace parlearn::detail {

/// A run ends at whichever of these comes first, and once nothing moves.
struct LloydLimits {
  int max_iter = 0;
  double least_shift = 0;  ///< The sum of the centres' squared moves is at most this.
  double least_gain = 0;   ///< If above 0: the loss falls by at most this share of itself.
};

/// What `tol` means for these rows.
LloydLimits lloyd_limits(const Points& points, int max_iter, double tol, Run& run);

/// Lloyd's algorithm, on a partition that is assigned and stays so. Returns the number of iterations, and calls
/// `after_each` as one ends. A `stride` from 1 to 2 moves centres that many times as far as their means,
/// which still lowers the loss and crosses its flats sooner.
int run_lloyd(Partition& partition, const LloydLimits& limits, double stride = 1,
              const std::function<void()>& after_each = {});

/// Puts the centres of empty clusters on the rows that fit worst, until there are none or every row fits exactly.
void fill_empty_clusters(Partition& partition);

}  // namespace parlearn::detail
