#pragma once
#include <filesystem>

#include "container/container_reader.hpp"
#include "parlearn/errors.hpp"

namespace parlearn::detail {

/// Opens a clustering for C++. One that `parlearn cluster` fitted on scaled rows is refused: only Python applies its
/// scaling to new rows, so here every label could be wrong.
inline ContainerReader open_unscaled(const std::filesystem::path& path) {
  ContainerReader file(open_file(path));
  if (file.annotations().count("python.scaling") != 0) {
    throw ModelFileError(file.name() +
                         " holds a scaling of its columns, which only Python and parlearn predict apply; for C++, "
                         "scale the table yourself and cluster it with --no-standardize");
  }
  return file;
}

}  // namespace parlearn::detail
