#pragma once
#include "container/codec.hpp"
#include "text/word_rank_state.hpp"

namespace parlearn::detail {

template <>
struct Codec<WordRank> {
  static ContainerWriter encode(const WordRank& model, const TextMap& annotations);
  static WordRank decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
