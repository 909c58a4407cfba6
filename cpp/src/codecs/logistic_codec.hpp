#pragma once
#include "codecs/linear_codec.hpp"
#include "linear/logistic/fit.hpp"

namespace parlearn::detail {

template <>
struct Codec<LogisticRegression> : LinearCodec<LogisticRegression> {};

template <>
struct Codec<LogisticRegressionCV> : LinearCodec<LogisticRegressionCV> {
  static LogisticRegressionCV decode(const ContainerReader& file);
};

}  // namespace parlearn::detail
