#include "recommenders/robirank/settings.hpp"

#include <stdexcept>

#include "recommenders/base/decay.hpp"
#include "recommenders/implicit_feedback/popularity_prior.hpp"
#include "recommenders/robirank/fields.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {

void check_options(const RoBiRankOptions& options) {
  check_at_least_one("n_factors", static_cast<double>(options.n_factors));
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("regularization", options.regularization);
  check_fraction("regularization_exponent", options.regularization_exponent);
  check_positive("learning_rate", options.learning_rate);
  check_popularity_weight(options.popularity_weight);
  refuse_auto(options.half_life);
  if (options.confidence) choose("confidence", kConfidences, *options.confidence);
}

void OptionFields<RoBiRankOptions>::check_resolved(const Options& options) {
  check_options(options);
  if (!options.regularization || !options.regularization_exponent || !options.confidence || !options.learning_rate ||
      !options.max_iter) {
    throw std::invalid_argument("a setting that the fit chooses is unset");
  }
}

RoBiRankOptions with_default_values(RoBiRankOptions options) {
  options.regularization_exponent = options.regularization_exponent.value_or(1);
  options.confidence = options.confidence.value_or("log");
  options.learning_rate = options.learning_rate.value_or(0.4);
  options.max_iter = options.max_iter.value_or(kDefaultRoBiRankPasses);
  options.early_stopping = false;
  return options;
}

}  // namespace parlearn::detail
