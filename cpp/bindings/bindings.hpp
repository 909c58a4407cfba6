#pragma once
// Every file of the module includes this, so that all see the same type conversions.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "parlearn/half_life.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"
#include "ranks/transport.hpp"

/// In Python a half-life is None, a float or its text.
template <>
struct pybind11::detail::type_caster<parlearn::HalfLife> {
  PYBIND11_TYPE_CASTER(parlearn::HalfLife, const_name("float | str | None"));

  bool load(handle source, bool /*convert*/) {
    if (isinstance<str>(source)) value = source.cast<std::string>();
    if (isinstance<float_>(source)) value = source.cast<double>();
    return source.is_none() || isinstance<str>(source) || isinstance<float_>(source);
  }
  static handle cast(const parlearn::HalfLife& half_life, return_value_policy /*policy*/, handle /*parent*/) {
    if (half_life.is_none()) return none().release();
    if (half_life.kind() == parlearn::HalfLife::Kind::kNumber) return float_(half_life.length()).release();
    return str(half_life.text()).release();
  }
};

namespace parlearn::bindings {

namespace py = pybind11;

void bind_errors(py::module_& module);
void bind_group(py::module_& module);
void bind_ids(py::module_& module);
void bind_text_columns(py::module_& module);
void bind_events(py::module_& module);
void bind_catalog(py::module_& module);
void bind_recommender(py::module_& module);
void bind_recommender_fits(py::module_& module);
void bind_evaluation(py::module_& module);
void bind_shards(py::module_& module);
void bind_features(py::module_& module);
void bind_scores(py::module_& module);
void bind_rankers(py::module_& module);
void bind_model_file(py::module_& module);
void bind_kmeans(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_lanczos(py::module_& module);
void bind_spectral(py::module_& module);
void bind_pca(py::module_& module);
void bind_nmf(py::module_& module);
void bind_lda(py::module_& module);
void bind_least_squares(py::module_& module);
void bind_lasso(py::module_& module);
void bind_logistic(py::module_& module);
void bind_svm(py::module_& module);
void bind_word_rank(py::module_& module);

/// An argument that is copied only if it is strided or of a narrower type.
template <class T>
using Array = py::array_t<T, py::array::c_style>;
using Indices = Array<std::int32_t>;

template <class T>
Span<const T> span_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
MatrixView<const T> matrix_of(const Array<T>& array) {
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
Array<T> copy_of_span(Span<const T> values) {
  return Array<T>(values.size(), values.data());
}

/// Hands a vector's storage to NumPy.
template <class T>
Array<T> to_array(std::vector<T> values) {
  auto kept = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(kept.get(), [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  const std::vector<T>* vector = kept.release();
  return Array<T>(static_cast<py::ssize_t>(vector->size()), vector->data(), owner);
}

/// The same for a buffer.
template <class T>
Array<T> to_array(detail::Buffer<T> values) {
  auto kept = std::make_unique<detail::Buffer<T>>(std::move(values));
  const py::capsule owner(kept.get(), [](void* buffer) { delete static_cast<detail::Buffer<T>*>(buffer); });
  const detail::Buffer<T>* buffer = kept.release();
  return Array<T>(buffer->size(), buffer->data(), owner);
}

/// Runs `work` while other Python threads run. It must touch no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  return work();
}

/// Interactions, with the arrays that they view.
struct HeldInteractions {
  Interactions data;
  py::tuple arrays;
};

/// The ranks of an mpi4py communicator.
struct Group {
  std::shared_ptr<detail::Transport> transport;
};

/// Null without a group, which means a single process.
inline detail::Transport* transport_of(const std::optional<Group>& group) {
  return group ? group->transport.get() : nullptr;
}

/// A context that Ctrl-C interrupts. `on_progress` is None, or a callable that outlives the context.
RunContext make_context(int n_jobs, py::handle on_progress = {});

py::dict to_dict(const Progress& progress);

/// A read-only view that keeps its model alive.
template <class T>
Array<T> model_view(const py::object& model, const T* data, const std::vector<py::ssize_t>& shape) {
  Array<T> view(shape, data, model);
  view.attr("setflags")(false);
  return view;
}

/// The same, for a matrix with contiguous rows.
inline Array<double> matrix_view(const py::object& model, MatrixView<const double> values) {
  return model_view(model, values.data(), {values.rows(), values.cols()});
}

}  // namespace parlearn::bindings
