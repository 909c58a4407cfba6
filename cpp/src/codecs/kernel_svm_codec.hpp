#pragma once
#include "container/codec.hpp"
#include "kernel_svm/fields.hpp"

namespace parlearn::detail {

template <>
struct Codec<SVC> {
  static ContainerWriter encode(const SVC& model, const TextMap& annotations);
  static SVC decode(const ContainerReader& file);
};

template <>
struct Codec<SVR> {
  static ContainerWriter encode(const SVR& model, const TextMap& annotations);
  static SVR decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
