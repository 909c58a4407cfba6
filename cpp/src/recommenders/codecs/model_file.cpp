#include "parlearn/model_file.hpp"

#include "recommenders/codecs/ranker_codec.hpp"
#include "recommenders/codecs/recommender_codec.hpp"

namespace parlearn {

void save(const Recommender& model, const std::filesystem::path& path, const SaveOptions& options) {
  detail::encode_recommender(model, options, {}).save(path);
}

void save(const BilinearRanker& model, const std::filesystem::path& path, const SaveOptions& options) {
  detail::encode_ranker(model, options, {}).save(path);
}

void save(const LinearRanker& model, const std::filesystem::path& path) { detail::encode_ranker(model, {}).save(path); }

template <>
Recommender load<Recommender>(const std::filesystem::path& path) {
  return detail::decode_recommender(detail::ContainerReader(detail::open_file(path)));
}

template <>
BilinearRanker load<BilinearRanker>(const std::filesystem::path& path) {
  return detail::decode_bilinear_ranker(detail::ContainerReader(detail::open_file(path)));
}

template <>
LinearRanker load<LinearRanker>(const std::filesystem::path& path) {
  return detail::decode_linear_ranker(detail::ContainerReader(detail::open_file(path)));
}

}  // namespace parlearn
