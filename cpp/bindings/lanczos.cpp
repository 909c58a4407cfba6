#include "bindings.hpp"

namespace parlearn::bindings {

void bind_lanczos(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
