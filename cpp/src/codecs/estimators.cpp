#include "codecs/estimators.hpp"

#include <filesystem>

#include "parlearn/errors.hpp"

namespace parlearn {
namespace {

// Refuses a model that `parlearn cluster` fitted on scaled columns: only Python applies that scaling to new rows, so
// in C++ every label could be wrong.
detail::ContainerReader open_unscaled(const std::filesystem::path& path) {
  detail::ContainerReader file(detail::open_file(path));
  if (file.annotations().count("python.scaling") != 0) {
    throw ModelFileError(file.name() +
                         " holds a scaling of its columns, which only Python and parlearn predict apply; for C++, "
                         "scale the table yourself and cluster it with --no-standardize");
  }
  return file;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define PARLEARN_DEFINE_SAVE_AND_LOAD(Model)                         \
  void save(const Model& model, const std::filesystem::path& path) { \
    detail::Codec<Model>::encode(model, {}).save(path);              \
  }                                                                  \
  template <>                                                        \
  Model load<Model>(const std::filesystem::path& path) {             \
    return detail::Codec<Model>::decode(open_unscaled(path));        \
  }
// NOLINTEND(bugprone-macro-parentheses)

PARLEARN_FOR_EACH_ESTIMATOR(PARLEARN_DEFINE_SAVE_AND_LOAD)
#undef PARLEARN_DEFINE_SAVE_AND_LOAD

}  // namespace parlearn
