#include <stdexcept>

#include "ranking/als/fields.hpp"
#include "recommend/fold_in.hpp"

namespace parlearn {

void detail::OptionFields<ImplicitAlsOptions>::check_settled(const Options&) {}

detail::FoldedUser detail::fold_in(const RecommenderState&, const ImplicitAlsOptions&, UserHistory, Run&) {
  throw std::logic_error("not implemented");
}

Recommender fit_implicit_als(const Interactions&, const ImplicitAlsOptions&, const RunContext&, const FitExtras&) {
  throw std::logic_error("not implemented");
}

ImplicitAlsOptions implicit_als_settings(const Recommender& model) {
  return detail::settings_of<ImplicitAlsOptions>(model);
}

}  // namespace parlearn
