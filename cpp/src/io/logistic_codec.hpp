#pragma once
#include "io/linear_codec.hpp"
#include "linear/logistic/fit.hpp"

namespace parlearn::detail {

template <>
struct Codec<LogisticRegression> : LinearCodec<LogisticRegression> {};

}  // namespace parlearn::detail
