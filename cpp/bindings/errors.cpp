#include "parlearn/errors.hpp"

#include <exception>
#include <filesystem>
#include <new>
#include <string>
#include <string_view>
#include <system_error>

#include "bindings.hpp"
#include "core/memory.hpp"
#include "support/message.hpp"

namespace parlearn::bindings {
namespace {

// Messages and names may hold a path that is not UTF-8.
py::object decode(const char* text) { return py::reinterpret_steal<py::object>(PyUnicode_DecodeFSDefault(text)); }

// The text as a `Message` of the Python package, if it names an option.
py::object python_message(const std::exception& error) {
  if (dynamic_cast<const detail::MessageHolder*>(&error) == nullptr) return decode(error.what());
  const py::module_ messages = py::module_::import("parlearn._support.messages");
  py::list parts;
  for (const detail::Message::Part& part : detail::message_of(error).parts) {
    const py::object text = decode(part.text.c_str());
    parts.append(part.option.empty() ? text : messages.attr("Option")(part.option, part.value, text));
  }
  return messages.attr("Message")(*parts);
}

template <class Error>
void add_error(py::module_& module, const char* name, PyObject* base, const char* doc) {
  static const py::handle type =
      PyErr_NewExceptionWithDoc((std::string("parlearn.") + name).c_str(), doc, base, nullptr);
  module.attr(name) = type;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      py::set_error(type, python_message(error));
    }
  });
}

void translate_option_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const detail::OptionError& error) {
    py::set_error(PyExc_ValueError, python_message(error));
  }
}

// OSError picks its subclass from the number.
void translate_system_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::filesystem::filesystem_error& error) {
    py::set_error(PyExc_OSError,
                  py::make_tuple(error.code().value(), error.code().message(), decode(error.path1().c_str())));
  } catch (const std::system_error& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), decode(error.what())));
  }
}

// For an allocation that no estimate foresaw. The translator of MemoryLimitError takes over.
void translate_bad_alloc(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::bad_alloc&) {
    throw MemoryLimitError("the work needs more memory than the process may have");
  }
}

}  // namespace

void bind_errors(py::module_& module) {
  add_error<MemoryLimitError>(module, "MemoryLimitError", PyExc_MemoryError,
                              "The work needs more memory than the process may have. Raised before allocating it.");
  add_error<DivergenceError>(module, "DivergenceError", PyExc_ValueError,
                             "Training blew up. The message says which parameter to change.");
  add_error<ModelFileError>(module, "ModelFileError", PyExc_ValueError,
                            "A model file is truncated, damaged, from a newer release, or not a model file.");
  py::register_local_exception_translator(translate_option_error);
  py::register_local_exception_translator(translate_system_error);
  py::register_local_exception_translator(translate_bad_alloc);
  module.def("require_memory", py::overload_cast<double, std::string_view>(&detail::require_memory));
}

}  // namespace parlearn::bindings
