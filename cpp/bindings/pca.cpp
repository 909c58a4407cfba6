#include "bindings.hpp"

namespace parlearn::bindings {

void bind_pca(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
