#pragma once
#include "container/codec.hpp"
#include "parlearn/spectral.hpp"
#include "spectral/settings.hpp"

namespace parlearn::detail {

template <>
struct Codec<SpectralEmbedding> {
  static ContainerWriter encode(const SpectralEmbedding& model, const TextMap& annotations);
  static SpectralEmbedding decode(const ContainerReader& file);
};

template <>
struct Codec<SpectralClustering> {
  static ContainerWriter encode(const SpectralClustering& model, const TextMap& annotations);
  static SpectralClustering decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
