#pragma once
#include "bindings.hpp"
#include "parlearn/evaluate.hpp"

namespace parlearn::bindings {

/// The model's metrics, the counts, and each baseline's metrics.
py::tuple to_tuple(const Evaluation& result, std::int64_t k);

}  // namespace parlearn::bindings
