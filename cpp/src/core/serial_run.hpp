#pragma once
#include "core/run.hpp"

namespace parlearn::detail {

/// Lets a task of `outer` call what takes a Run. That then stays on the task's thread, and stops when `outer` does.
class SerialRun {
 public:
  SerialRun(Run& outer, int thread) : context_{1, [&outer, thread] { return outer.stopping(thread); }, {}} {}

  [[nodiscard]] Run& run() { return run_; }

 private:
  RunContext context_;
  Run run_{context_};
};

}  // namespace parlearn::detail
