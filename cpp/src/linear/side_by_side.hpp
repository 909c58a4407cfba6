#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"

namespace parlearn::detail {

/// Runs fit(index, run) for each index below `count`, then finish(index) in order and on the calling thread, soon
/// after. Fits that are many and worth a thread get one each, with a run of their own; otherwise they take turns with
/// all the threads. `cost` is roughly the operations in one.
void fit_side_by_side(std::int64_t count, double cost, Run& run, const std::function<void(std::int64_t, Run&)>& fit,
                      const std::function<void(std::int64_t)>& finish);

}  // namespace parlearn::detail
