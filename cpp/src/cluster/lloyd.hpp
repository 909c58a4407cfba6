#pragma once
#include <functional>

#include "cluster/partition.hpp"

namespace parlearn::detail {

/// A run ends at whichever of these comes first, and once nothing moves.
struct LloydLimits {
  int max_iter = 0;
  double min_shift = 0;  ///< The sum of the centres' squared moves is at most this.
  double min_gain = 0;   ///< If above 0: the loss falls by at most this share of itself.
};

/// What `tol` means for the rows of an assigned partition.
LloydLimits lloyd_limits(const Partition& partition, int max_iter, double tol);

/// Runs Lloyd's algorithm on an assigned partition, and leaves it assigned. Returns the number of iterations, and calls
/// `after_each` after each one. A `relaxation` w in [1, 2) sets c += w (mean - c), which still lowers the loss and
/// crosses plateaus sooner.
int run_lloyd(Partition& partition, const LloydLimits& limits, double relaxation = 1,
              const std::function<void()>& after_each = {});

/// Puts the centres of empty clusters on the rows that fit worst, until there are none or every row fits exactly.
void fill_empty_clusters(Partition& partition);

}  // namespace parlearn::detail
