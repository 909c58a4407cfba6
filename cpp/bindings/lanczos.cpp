#include <algorithm>
#include <optional>
#include <string>

#include "linalg/eigensolver.hpp"
#include "models.hpp"

namespace parlearn::bindings {
namespace {

// A Python function that multiplies each row of an array.
class CallbackOperator : public detail::SymmetricOperator {
 public:
  CallbackOperator(py::handle multiply, std::int64_t size, bool is_float)
      : multiply_(multiply), size_(size), is_float_(is_float) {}

  [[nodiscard]] std::int64_t size() const override { return size_; }
  [[nodiscard]] bool rounds_to_float() const override { return is_float_; }

  void apply(MatrixView<const double> in, MatrixView<double> out, detail::Run& /*run*/) const override {
    const py::gil_scoped_acquire held;
    Array<double> vectors({in.cols(), size_});
    const MatrixView<double> given(vectors.mutable_data(), in.cols(), size_);
    for (std::int64_t row = 0; row < size_; ++row) {
      for (std::int64_t col = 0; col < in.cols(); ++col) given(col, row) = in(row, col);
    }
    const auto images = multiply_(vectors).cast<Array<double>>();
    if (images.size() != vectors.size()) throw std::invalid_argument("A's products have the wrong length");
    const MatrixView<const double> taken(images.data(), in.cols(), size_);
    for (std::int64_t row = 0; row < size_; ++row) {
      for (std::int64_t col = 0; col < in.cols(); ++col) out(row, col) = taken(col, row);
    }
  }

 private:
  py::handle multiply_;
  std::int64_t size_;
  bool is_float_;
};

EigshOptions starting_from(EigshOptions options, const std::optional<Array<double>>& v0) {
  if (v0) options.v0 = span_of(*v0);
  return options;
}

py::tuple eigenpairs_tuple(Eigenpairs pairs) {
  return py::make_tuple(to_array(std::move(pairs.values)), to_array(std::move(pairs.vectors)),
                        to_array(std::move(pairs.residuals)), pairs.tolerance, pairs.converged, pairs.n_iter);
}

py::tuple matrix_eigsh(const HeldFeatures& matrix, const EigshOptions& options, const std::optional<Array<double>>& v0,
                       int n_jobs) {
  const EigshOptions all = starting_from(options, v0);
  const RunContext context = make_context(n_jobs);
  return eigenpairs_tuple(without_gil([&] { return eigsh(matrix.matrix, all, context); }));
}

py::tuple operator_eigsh(const py::function& multiply, std::int64_t size, bool is_float, const EigshOptions& options,
                         const std::optional<Array<double>>& v0, int n_jobs) {
  const detail::EigenRequest request = detail::request_from(starting_from(options, v0), size);
  const CallbackOperator matrix(multiply, size, is_float);
  const RunContext context = make_context(n_jobs);
  return eigenpairs_tuple(without_gil([&] {
    detail::Run run(context);
    return detail::find_eigenpairs(matrix, request, run);
  }));
}

}  // namespace

void bind_lanczos(py::module_& module) {
  py::class_<EigshOptions>(module, "EigshOptions")
      .def(py::init<>())
      .def_readwrite("k", &EigshOptions::k)
      .def_readwrite("which", &EigshOptions::which)
      .def_readwrite("tol", &EigshOptions::tol)
      .def_readwrite("ncv", &EigshOptions::ncv)
      .def_readwrite("maxiter", &EigshOptions::maxiter)
      .def_readwrite("seed", &EigshOptions::seed);
  module.def("matrix_eigsh", &matrix_eigsh);
  module.def("operator_eigsh", &operator_eigsh);
}

}  // namespace parlearn::bindings
