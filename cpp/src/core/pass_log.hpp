#pragma once
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn::detail {

/// Stamps a finished pass with the time, adds it to `history`, reports it, and throws if the call was interrupted.
inline void log_pass(Progress progress, std::vector<Progress>& history, Run& run) {
  progress.seconds = run.seconds();
  history.push_back(std::move(progress));
  run.report(history.back());
  run.check_interrupt();
}

}  // namespace parlearn::detail
