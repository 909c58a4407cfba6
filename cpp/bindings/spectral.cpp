#include "bindings.hpp"

namespace parlearn::bindings {

void bind_spectral(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
