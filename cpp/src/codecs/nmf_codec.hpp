#pragma once
#include "container/codec.hpp"
#include "decomposition/nmf/state.hpp"

namespace parlearn::detail {

template <>
struct Codec<NMF> {
  static ContainerWriter encode(const NMF& model, const TextMap& annotations);
  static NMF decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
