#include "io/logistic_codec.hpp"

namespace parlearn {

void save(const LogisticRegression& model, const std::filesystem::path& path) { detail::save_linear(model, path); }

template <>
LogisticRegression load<LogisticRegression>(const std::filesystem::path& path) {
  return detail::load_linear<LogisticRegression>(path);
}

}  // namespace parlearn
