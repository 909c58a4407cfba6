#include "bindings.hpp"

namespace parlearn::bindings {

void bind_least_squares(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
