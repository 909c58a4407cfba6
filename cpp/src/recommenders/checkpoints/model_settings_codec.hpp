#pragma once
// The settings of the models that have checkpoints and span ranks.
#include <type_traits>
#include <variant>

#include "recommenders/factor_models/latent_factor_scorer.hpp"
#include "recommenders/factorization/fields.hpp"
#include "recommenders/implicit_als/fields.hpp"
#include "recommenders/robirank/fields.hpp"

namespace parlearn::detail {

/// The model's name in a file.
inline const char* kind_of(const ModelSettings& settings) {
  return std::visit([](const auto& options) { return OptionFields<std::decay_t<decltype(options)>>::kKind; }, settings);
}

/// Throws ModelFileError unless the file holds a fitted model of one of these kinds.
template <std::size_t Index = 0>
ModelSettings read_settings(const ContainerReader& file) {
  if constexpr (Index == std::variant_size_v<ModelSettings>) {
    file.refuse("a model of kind \"" + file.kind() + "\" has no checkpoints in this release");
  } else {
    using Options = std::variant_alternative_t<Index, ModelSettings>;
    if (file.kind() != OptionFields<Options>::kKind) return read_settings<Index + 1>(file);
    return read_factor_settings<Options>(file, "");
  }
}

}  // namespace parlearn::detail
