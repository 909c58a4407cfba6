#pragma once
// Who visits which block of a grid, and when. Each schedule visits every block once, and knows no loss.
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "schedule/block_layout.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

using VisitBlock = std::function<void(std::int32_t row_band, std::int32_t col_band)>;

/// A wavefront, equal to one serial order on any number of threads: the row bands in random order, each sweeping the
/// column bands in one random cycle. A block starts once its predecessors in both bands are done, so there is no
/// barrier, and each thread keeps its row band in cache for a whole sweep.
void visit_wavefront(GridShape shape, Random random, Run& run, const VisitBlock& visit);

/// The same, but every sweep starts at the same column band, so each column band can keep a thread busy.
/// It suits bands that are assigned afresh for each pass. `thread` is below the number of row bands.
void visit_pipelined(GridShape shape, Random random, Run& run,
                     const std::function<void(std::int32_t row_band, std::int32_t col_band, int thread)>& visit);

/// Hogwild (Niu, Recht, Re and Wright, 2011): nobody waits, so two threads may be in one column band at once.
void visit_hogwild(GridShape shape, Random random, Run& run, const VisitBlock& visit);

/// NOMAD (Yun, Yu, Hsieh, Vishwanathan and Dhillon, 2014): workers keep their row bands, and each column band is
/// a token that visits each worker once. Only its owner visits a column band, so a run equals some serial
/// order, though which one depends on timing.
void visit_nomad(GridShape shape, Random random, Run& run, const VisitBlock& visit);

/// A grid that gives each of NOMAD's workers an equal share of row bands, and enough tokens to stay busy.
/// Small data uses fewer workers: no more than choose_grid_shape's row bands.
GridShape shape_for_nomad(const Csr& matrix, int workers);

}  // namespace parlearn::detail
