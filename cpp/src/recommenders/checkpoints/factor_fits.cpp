#include "recommenders/checkpoints/factor_fits.hpp"

#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/checkpoints/checkpoint_file.hpp"
#include "recommenders/factorization/fit.hpp"
#include "recommenders/implicit_als/fit.hpp"
#include "recommenders/robirank/fit.hpp"

namespace parlearn {
namespace detail {

RecommenderState fit_recommender(const Interactions& data, const MatrixFactorizationOptions& options,
                                 const FitExtras& extras, Run& run) {
  return fit_factor_model(data, options, extras, open_checkpoints, run);
}

RecommenderState fit_recommender(const Interactions& data, const ImplicitAlsOptions& options, const FitExtras& extras,
                                 Run& run) {
  return fit_factor_model(data, options, extras, open_checkpoints, run);
}

RecommenderState fit_recommender(const Interactions& data, const RoBiRankOptions& options, const FitExtras& extras,
                                 Run& run) {
  return fit_factor_model(data, options, extras, open_checkpoints, run);
}

}  // namespace detail

Recommender fit_matrix_factorization(const Interactions& data, const MatrixFactorizationOptions& options,
                                     const RunContext& context, const FitExtras& extras) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, extras, run), run);
}

Recommender fit_implicit_als(const Interactions& data, const ImplicitAlsOptions& options, const RunContext& context,
                             const FitExtras& extras) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, extras, run), run);
}

Recommender fit_robirank(const Interactions& data, const RoBiRankOptions& options, const RunContext& context,
                         const FitExtras& extras) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, extras, run), run);
}

}  // namespace parlearn
