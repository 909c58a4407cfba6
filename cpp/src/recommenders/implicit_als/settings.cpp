#include "recommenders/implicit_als/settings.hpp"

#include <array>
#include <stdexcept>

#include "recommenders/base/decay.hpp"
#include "recommenders/implicit_als/fields.hpp"
#include "recommenders/implicit_feedback/popularity_prior.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<Choice<RowMethod>, 3> kRowMethods{{{"cg", RowMethod::kConjugateGradient},
                                                        {"auto", RowMethod::kConjugateGradient},
                                                        {"cholesky", RowMethod::kCholesky}}};

}  // namespace

RowMethod check_options(const ImplicitAlsOptions& options) {
  check_at_least_one("n_factors", static_cast<double>(options.n_factors));
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("regularization", options.regularization);
  check_fraction("regularization_exponent", options.regularization_exponent);
  check_nonnegative("alpha", options.alpha);
  check_popularity_weight(options.popularity_weight);
  refuse_auto(options.half_life);
  if (options.confidence) choose("confidence", kConfidences, *options.confidence);
  return choose("solver", kRowMethods, options.solver);
}

void OptionFields<ImplicitAlsOptions>::check_resolved(const Options& options) {
  check_options(options);
  if (!options.regularization || !options.regularization_exponent || !options.alpha || !options.confidence ||
      !options.max_iter) {
    throw std::invalid_argument("a setting that the fit chooses is unset");
  }
}

const char* name_of(RowMethod method) { return name_in(kRowMethods, method); }

AlsObjective objective_of(const ImplicitAlsOptions& options) {
  return {options.regularization.value_or(0), options.regularization_exponent.value_or(0), options.alpha.value_or(1),
          choose("confidence", kConfidences, options.confidence.value_or("linear"))};
}

void write_objective(const AlsObjective& objective, ImplicitAlsOptions& options) {
  options.regularization = objective.regularization;
  options.regularization_exponent = objective.exponent;
  options.alpha = objective.alpha;
  options.confidence = name_in(kConfidences, objective.confidence);
}

}  // namespace parlearn::detail
