#include "codecs/svm_codec.hpp"
#include "linear.hpp"

namespace parlearn::bindings {

void bind_svm(py::module_& module) {
  bind_linear<LinearSVC>(module, "LinearSVC", "LinearSVCOptions");
  bind_linear_fit(module, "fit_linear_svc", &detail::fit_linear_svc_part);
}

}  // namespace parlearn::bindings
