#pragma once
#include "bindings.hpp"
#include "parlearn/evaluate.hpp"

namespace parlearn::bindings {

/// From the tuple of its fields, in order.
EvaluateOptions to_evaluate_options(const py::tuple& fields);

/// The counts, the recent window, and the figures of all, known and cold users.
py::dict to_dict(const Evaluation& result);

}  // namespace parlearn::bindings
