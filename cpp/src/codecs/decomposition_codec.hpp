#pragma once
#include "container/codec.hpp"
#include "decomposition/decomposition.hpp"

namespace parlearn::detail {

template <>
struct Codec<PCA> {
  static ContainerWriter encode(const PCA& model, const TextMap& annotations);
  static PCA decode(const ContainerReader& file);
};

template <>
struct Codec<TruncatedSVD> {
  static ContainerWriter encode(const TruncatedSVD& model, const TextMap& annotations);
  static TruncatedSVD decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
