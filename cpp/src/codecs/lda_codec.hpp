#pragma once
#include "container/codec.hpp"
#include "decomposition/lda/state.hpp"

namespace parlearn::detail {

template <>
struct Codec<LatentDirichletAllocation> {
  static ContainerWriter encode(const LatentDirichletAllocation& model, const TextMap& annotations);
  static LatentDirichletAllocation decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
