#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bindings.hpp"
#include "parlearn/corpus.hpp"

namespace parlearn::bindings {

/// The corpus of a Python iterable whose items are bytes, for text, or lists of str, for a sentence.
/// Call this with the GIL. The result needs none: it takes the GIL only to fetch an item, and to let go of them.
inline Corpus corpus_from(const py::object& pieces) {
  const std::shared_ptr<py::object> iterator(new py::object(py::iter(pieces)), [](const py::object* last) {
    const py::gil_scoped_acquire held;
    delete last;
  });
  return [iterator](CorpusSink& sink) {
    std::string text;
    std::vector<std::string> words;
    while (true) {
      bool is_text = false;
      {
        const py::gil_scoped_acquire held;
        const auto piece = py::reinterpret_steal<py::object>(PyIter_Next(iterator->ptr()));
        if (PyErr_Occurred() != nullptr) throw py::error_already_set();
        if (!piece) return;
        is_text = py::isinstance<py::bytes>(piece);
        if (is_text) {
          text = piece.cast<std::string_view>();
        } else {
          words = piece.cast<std::vector<std::string>>();
        }
      }
      if (is_text) {
        sink.add_text(text);
      } else {
        sink.add_sentence(words);
      }
    }
  };
}

}  // namespace parlearn::bindings
