#pragma once
#include <type_traits>
#include <utility>

#include "container/codec.hpp"
#include "linear/state.hpp"

namespace parlearn::detail {

void add_linear_state(ContainerWriter& file, const LinearState& state);
LinearState read_linear_state(const ContainerReader& file, bool has_classes);

/// A linear model's codec is: template <> struct Codec<Lasso> : LinearCodec<Lasso> {};
/// One with findings of a fixed shape wraps decode(), to refuse others.
template <class Model>
struct LinearCodec {
  using Options = std::decay_t<decltype(std::declval<Model>().settings())>;

  static ContainerWriter encode(const Model& model, const TextMap& annotations) {
    ContainerWriter file = start_file(model.settings(), annotations);
    add_linear_state(file, LinearAccess::state(model));
    return file;
  }

  static Model decode(const ContainerReader& file) {
    auto settings = read_options<Options>(file);
    constexpr bool kHasClasses = std::is_base_of_v<LinearClassifier<Options>, Model>;
    return LinearAccess::publish<Model>(read_linear_state(file, kHasClasses), std::move(settings));
  }
};

}  // namespace parlearn::detail
