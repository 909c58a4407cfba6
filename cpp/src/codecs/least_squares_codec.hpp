#pragma once
#include "codecs/linear_codec.hpp"
#include "linear/least_squares/fields.hpp"

namespace parlearn::detail {

template <>
struct Codec<LinearRegression> : LinearCodec<LinearRegression> {
  static LinearRegression decode(const ContainerReader& file);
};

template <class Model>
struct RidgeCodec {
  static ContainerWriter encode(const Model& model, const TextMap& annotations);
  static Model decode(const ContainerReader& file);
};

template <>
struct Codec<Ridge> : RidgeCodec<Ridge> {};
template <>
struct Codec<RidgeClassifier> : RidgeCodec<RidgeClassifier> {};
template <>
struct Codec<RidgeCV> : RidgeCodec<RidgeCV> {};
template <>
struct Codec<RidgeClassifierCV> : RidgeCodec<RidgeClassifierCV> {};

}  // namespace parlearn::detail
