#include "bindings.hpp"

namespace parlearn::bindings {

void bind_neighbors(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
