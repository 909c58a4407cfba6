#pragma once
#include "parlearn/ease.hpp"
#include "parlearn/item_knn.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<ItemKnnOptions> {
  using Options = ItemKnnOptions;
  static constexpr const char* kKind = "item_knn";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_neighbors", &Options::n_neighbors);
    visit("half_life", &Options::half_life);
    visit("source_exponent", &Options::source_exponent);
    visit("user_exponent", &Options::user_exponent);
    visit("target_exponent", &Options::target_exponent);
    visit("popularity_weight", &Options::popularity_weight);
    visit("random_state", &Options::random_state);
  }

  static void check(const Options& options);
  static void check_resolved(const Options& options);
};

template <>
struct OptionFields<EaseOptions> {
  using Options = EaseOptions;
  static constexpr const char* kKind = "ease";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("regularization", &Options::regularization);
    visit("half_life", &Options::half_life);
    visit("solver", &Options::solver);
    visit("popularity_weight", &Options::popularity_weight);
    visit("random_state", &Options::random_state);
  }

  static void check(const Options& options);
  static void check_resolved(const Options& options);
};

}  // namespace parlearn::detail
