#include "bindings.hpp"

namespace parlearn::bindings {

void bind_lasso(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
