#include "bindings.hpp"

namespace parlearn::bindings {

void bind_kmeans(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
