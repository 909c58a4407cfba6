#include "models.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "container/files.hpp"
#include "core/run.hpp"

namespace parlearn::bindings {
namespace {

template <class Real>
HeldFeatures hold_dense(const Array<Real>& values) {
  return {matrix_of(values), py::make_tuple(values)};
}

template <class Real, class Index>
HeldFeatures hold_sparse(std::int64_t rows, std::int64_t cols, const Array<Index>& offsets, const Array<Index>& indices,
                         const Array<Real>& values) {
  return {SparseView{rows, cols, span_of(offsets), span_of(indices), span_of(values)},
          py::make_tuple(offsets, indices, values)};
}

struct InterruptibleRun {
  RunContext context = make_context(1);
  detail::Run run{context};
};

}  // namespace

py::list to_list(const std::vector<Progress>& history) {
  py::list passes;
  for (const Progress& pass : history) passes.append(to_dict(pass));
  return passes;
}

py::bytes to_bytes(const detail::ContainerWriter& file) {
  auto bytes = py::reinterpret_steal<py::bytes>(PyBytes_FromStringAndSize(nullptr, file.size()));
  if (!bytes) throw py::error_already_set();
  char* next = PyBytes_AsString(bytes.ptr());
  without_gil([&] { file.write([&](std::string_view part) { next = std::copy(part.begin(), part.end(), next); }); });
  return bytes;
}

void save_file(const detail::ContainerWriter& file, const std::filesystem::path& path) {
  InterruptibleRun call;
  file.save(path, call.run);
}

detail::ContainerReader open_model_file(const std::filesystem::path& path) {
  detail::ByteSource source = detail::open_file(path);
  source.read = [read = std::move(source.read), call = std::make_shared<InterruptibleRun>()](
                    std::int64_t offset, std::int64_t count, char* target) {
    for (std::int64_t done = 0; done < count; done += detail::kChunkBytes) {
      call->run.check_interrupt();
      read(offset + done, std::min(detail::kChunkBytes, count - done), target + done);
    }
  };
  return detail::ContainerReader(std::move(source));
}

void bind_features(py::module_& module) {
  py::class_<HeldFeatures>(module, "Features")
      .def(py::init(&hold_dense<double>))
      .def(py::init(&hold_dense<float>))
      .def(py::init(&hold_sparse<double, std::int64_t>))
      .def(py::init(&hold_sparse<double, std::int32_t>))
      .def(py::init(&hold_sparse<float, std::int64_t>))
      .def(py::init(&hold_sparse<float, std::int32_t>));
}

}  // namespace parlearn::bindings
