#pragma once
#include "codecs/linear_codec.hpp"
#include "linear/svm/fit.hpp"

namespace parlearn::detail {

template <>
struct Codec<LinearSVC> : LinearCodec<LinearSVC> {};

}  // namespace parlearn::detail
