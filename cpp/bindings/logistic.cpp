#include "bindings.hpp"

namespace parlearn::bindings {

void bind_logistic(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
