#include "bindings.hpp"

namespace parlearn::bindings {

using namespace py::literals;

RunContext make_context(int n_jobs, py::handle on_progress) {
  RunContext context;
  context.n_jobs = n_jobs;
  // Throwing carries whatever the signal's handler raised, which need not be KeyboardInterrupt.
  context.should_stop = [] {
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    return false;
  };
  if (on_progress && !on_progress.is_none()) {
    context.on_progress = [on_progress](const Progress& progress) {
      const py::gil_scoped_acquire held;
      on_progress(to_dict(progress), progress.max_iterations);
    };
  }
  return context;
}

py::dict to_dict(const Progress& progress) {
  return py::dict("stage"_a = progress.stage, "iteration"_a = progress.iteration, "seconds"_a = progress.seconds,
                  "loss"_a = progress.loss, "validation"_a = progress.validation);
}

}  // namespace parlearn::bindings
