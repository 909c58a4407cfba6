#include "bindings.hpp"

namespace parlearn::bindings {

void bind_svm(py::module_& /*module*/) {}

}  // namespace parlearn::bindings
