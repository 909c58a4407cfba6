#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"

namespace parlearn::detail {

/// Runs fit(index, run) for each index below `count`, then finish(index) in order and on the calling thread, soon
/// after. Fits that are many and worth a thread get one each, with a run of their own; otherwise they run one after
/// another, each on all the threads. `cost` is roughly the operations in one.
void run_parallel_fits(std::int64_t count, double cost, Run& run, const std::function<void(std::int64_t, Run&)>& fit,
                       const std::function<void(std::int64_t)>& finish);

}  // namespace parlearn::detail
