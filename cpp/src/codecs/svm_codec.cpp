#include "codecs/svm_codec.hpp"

namespace parlearn {

void save(const LinearSVC& model, const std::filesystem::path& path) { detail::save_linear(model, path); }

template <>
LinearSVC load<LinearSVC>(const std::filesystem::path& path) {
  return detail::load_linear<LinearSVC>(path);
}

}  // namespace parlearn
