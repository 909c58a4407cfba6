#pragma once
#include "codecs/linear_codec.hpp"
#include "linear/lasso/settings.hpp"

namespace parlearn::detail {

/// Refuses the file unless its findings make a PenaltySearch.
void check_penalty_search(const ContainerReader& file, const LinearState& state);

template <class Model>
struct PenaltySearchCodec : LinearCodec<Model> {
  static Model decode(const ContainerReader& file) {
    Model model = LinearCodec<Model>::decode(file);
    check_penalty_search(file, LinearAccess::state(model));
    return model;
  }
};

template <>
struct Codec<Lasso> : LinearCodec<Lasso> {};
template <>
struct Codec<ElasticNet> : LinearCodec<ElasticNet> {};
template <>
struct Codec<LassoCV> : PenaltySearchCodec<LassoCV> {};
template <>
struct Codec<ElasticNetCV> : PenaltySearchCodec<ElasticNetCV> {};

}  // namespace parlearn::detail
