#pragma once
// Hartigan's method (Hartigan, 1975; Telgarsky and Vattani, 2010). Moving a row x of weight w from cluster A to B, and
// both means with it, changes the loss by
//
//     w W_B / (W_B + w) |x - m_B|^2  -  w W_A / (W_A - w) |x - m_A|^2.
//
// Lloyd's algorithm ignores the two ratios. In many dimensions a row's pull on the mean of a small cluster outweighs
// the differences between its distances, so Lloyd's algorithm stalls where this still makes progress.
#include "cluster/partition.hpp"

namespace parlearn::detail {

/// Sweeps the rows until a sweep gains at most `min_gain` of the loss. The partition must be assigned, and is left so.
/// It is for a single process, and rows that suit the tile.
void run_hartigan(Partition& partition, int max_sweeps, double min_gain);

}  // namespace parlearn::detail
