#include "parlearn/model_file.hpp"

#include "io/recommender_codec.hpp"

namespace parlearn {

void save(const Recommender& model, const std::filesystem::path& path, const SaveOptions& options) {
  detail::encode_recommender(model, options, {}).save(path);
}

template <>
Recommender load<Recommender>(const std::filesystem::path& path) {
  return detail::decode_recommender(detail::ContainerReader(detail::open_file(path)));
}

}  // namespace parlearn
