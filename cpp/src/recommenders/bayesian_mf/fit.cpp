// From the caller's ratings to a finished model: choose a start, burn in, average the samples, and compress their mean.
#include "recommenders/bayesian_mf/fit.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>

#include "core/pass_log.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/bayesian_mf/pilot_chains.hpp"
#include "recommenders/bayesian_mf/posterior_mean.hpp"
#include "recommenders/factorization/popularity_term.hpp"
#include "support/message.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr int kDefaultSweeps = 200;
constexpr int kMaxBurnIn = 500;
// The burn-in is one window of sweeps. A chain can leave a plateau much later, so the mean starts again whenever a
// window's squared error is below this share of the error in the mean's first window.
constexpr int kWindowSweeps = 10;
constexpr double kRestartShare = 1.0 / 3;

// Below this, the reciprocal of the deviation nears the end of float32's range.
constexpr double kMinRatingRange = 1e-25;
// The unit of ratings that are all the same. It makes every learned term negligible.
constexpr double kUnitOfConstant = 1e-12;

void check_options(const BayesianMfOptions& options) {
  check_at_least_one("n_factors", static_cast<double>(options.n_factors));
  check_at_least_one("max_iter", options.max_iter);
}

void require_room(const TrainingData& source, const BayesianMfOptions& options) {
  const auto n_factors = static_cast<double>(options.n_factors);
  const double row = 4 * (n_factors + kRowPadding);
  const double stacked = PosteriorMean::working_rank(n_factors) + n_factors + kRowPadding;
  // A user or item has a sample, a prior mean, implicit terms, a row of the sum, and a row of the model with its copy.
  // A user also has a conditional mean. An item has implicit terms in the sum and in the model.
  const double user_bytes = (5 * row) + (4 * stacked) + 64;
  const double item_bytes = (5 * row) + (8 * stacked) + 64;
  const double small_matrices = 16 * 8 * stacked * stacked;
  source.require_fit_memory((user_bytes * source.n_users) + (item_bytes * source.n_items) + small_matrices +
                                (25 * static_cast<double>(source.n_events())),
                            options.n_factors);
}

// Sets `options.max_iter`. The burn-in takes at most half of the sweeps, so that passing the total back repeats it.
CompressedPosterior sample_posterior(const Csr& ratings, const Baseline& baseline, double unit, double start_threshold,
                                     BayesianMfOptions& options, std::vector<Progress>& history, Run& run) {
  RatingSampler sampler(ratings, baseline, unit, start_threshold, options, run);
  int total = options.max_iter.value_or(kDefaultSweeps);
  const int most_burn_in = options.max_iter ? total / 2 : kMaxBurnIn;
  int burn_in = std::min(kWindowSweeps, most_burn_in);
  std::optional<PosteriorMean> mean;
  double first_window = 0;
  double window = 0;
  for (int done = 0; done < total;) {
    const double mean_square = sampler.sweep(run);
    if (done == burn_in) mean.emplace(sampler, options.implicit);
    if (done >= burn_in) mean->add_sample(run);
    window += mean_square;
    if (++done % kWindowSweeps == 0) {
      if (done == burn_in + kWindowSweeps) first_window = window;
      if (done <= most_burn_in && window < kRestartShare * first_window) {
        burn_in = done;
        total = std::max(total, 2 * burn_in);
      }
      window = 0;
    }
    log_pass({"fit", done, total, 0, unit * std::sqrt(mean_square), std::nullopt}, history, run);
  }
  options.max_iter = total;
  return mean->compress(unit, run);
}

}  // namespace

void OptionFields<BayesianMfOptions>::check_resolved(const BayesianMfOptions& options) {
  check_options(options);
  if (!options.max_iter) throw std::invalid_argument("max_iter is unset");
}

RecommenderState fit_recommender(const Interactions& data, const BayesianMfOptions& options, const FitExtras& extras,
                                 Run& run) {
  check_options(options);
  if (extras.validation) {
    throw OptionError("BayesianMF takes no " + option("validation") +
                      ", since it has nothing to tune; train on those ratings too");
  }
  const TrainingData source(data, run);
  const EventSummary& summary = source.summary;
  const double range = summary.highest - summary.lowest;
  if (range > 0 && range < kMinRatingRange) {
    throw std::invalid_argument("the ratings differ by less than 1e-25, too little for float32; rescale them");
  }
  require_room(source, options);
  const double unit = range > 0 ? summary.deviation : kUnitOfConstant;

  RecommenderState model;
  source.describe(model);
  model.predicts_ratings = true;
  const auto sorted = [&](double offset) {
    return sort_into_rows(data.events, source.n_users, source.n_items, offset, run);
  };
  const double threshold = choose_start_threshold(sorted(summary.mean), unit, options,
                                                  options.max_iter.value_or(kDefaultSweeps), model.history, run);
  Csr centered = sorted(summary.mean);
  model.users.counts = row_sizes(centered);
  model.items.counts = column_sizes(centered, run);
  Baseline baseline = fit_baseline(centered, model.items.counts, 0, run);
  BayesianMfOptions resolved = options;
  CompressedPosterior posterior = sample_posterior(centered, baseline, unit, threshold, resolved, model.history, run);
  centered = {};

  // Sorting again rounds each rating once, where shifting the centred ones would round it twice.
  model.global_bias = summary.mean + posterior.offset;
  model.events = sorted(model.global_bias);
  posterior.learned.users.baseline_biases = std::move(baseline.user_biases);
  posterior.learned.items.baseline_biases = std::move(baseline.item_biases);
  model.scorer = make_scorer(resolved, std::move(posterior.learned), std::move(posterior.fold_in_prior));
  FactorScorer& scorer = as_factors(*model.scorer);
  scorer.mutable_learned().item_prior =
      choose_popularity_term(model, scorer, summary.deviation, options.random_state, run);
  model.timeline = source.timeline(run);
  return model;
}

}  // namespace detail

Recommender fit_bayesian_mf(const Interactions& data, const BayesianMfOptions& options, const RunContext& context) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, {}, run), run);
}

BayesianMfOptions bayesian_mf_settings(const Recommender& model) {
  return detail::settings_of<BayesianMfOptions>(model);
}

}  // namespace parlearn
