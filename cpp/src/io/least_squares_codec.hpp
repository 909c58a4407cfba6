#pragma once
#include "io/linear_codec.hpp"
#include "linear/least_squares/fields.hpp"

namespace parlearn::detail {

template <>
struct Codec<LinearRegression> : LinearCodec<LinearRegression> {
  static LinearRegression decode(const ContainerReader& file);
};

template <>
struct Codec<Ridge> {
  static ContainerWriter encode(const Ridge& model, const TextMap& annotations);
  static Ridge decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
