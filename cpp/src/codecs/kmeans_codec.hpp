#pragma once
#include "cluster/kmeans_state.hpp"
#include "container/codec.hpp"

namespace parlearn::detail {

template <>
struct Codec<KMeans> {
  static ContainerWriter encode(const KMeans& model, const TextMap& annotations);
  static KMeans decode(const ContainerReader& file);
};

template <>
struct Codec<MiniBatchKMeans> {
  static ContainerWriter encode(const MiniBatchKMeans& model, const TextMap& annotations);
  static MiniBatchKMeans decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
