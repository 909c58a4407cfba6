#include "bindings.hpp"

namespace parlearn::bindings {

void bind_nmf(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
