#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "schedule/block_layout.hpp"
#include "schedule/distributed_columns.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// DSGD (Gemulla, Nijkamp, Haas and Sismanis, 2011): one pass over the blocks of all ranks, equal to one serial order
/// at any thread counts. Each column band starts at its owner, goes round the ring of ranks, and stays with the
/// last. A rank works on half of its bands while the other half travels, and its threads follow each other across
/// those with no barrier: so a rank can keep n_bands / (2 ranks) threads busy.
///
/// Collective, with the same `random` on all ranks. `row_bands` is the rank's own, and at least 1 even with no rows.
/// `thread` is below it.
void visit_dsgd_ring(DistributedColumns& columns, std::int32_t row_bands, Random random, Run& run,
                     const std::function<void(std::int32_t row_band, std::int32_t col_band, int thread)>& visit);

/// Collective: a grid for this rank's rows, with the same column bands on all ranks. Depends on the data alone.
GridShape shape_for_dsgd_ring(std::int64_t rows, std::int64_t cols, std::int64_t own_entries, Run& run);
inline GridShape shape_for_dsgd_ring(const Csr& matrix, Run& run) {
  return shape_for_dsgd_ring(matrix.rows, matrix.cols, matrix.size(), run);
}

}  // namespace parlearn::detail
