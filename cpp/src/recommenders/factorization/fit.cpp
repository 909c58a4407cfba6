// From the caller's events to a finished model: check, sort, resolve the settings, train on everything, and build the
// model.
#include "recommenders/factorization/fit.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "parlearn/matrix_factorization.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/factorization/initialization.hpp"
#include "recommenders/factorization/popularity_term.hpp"
#include "recommenders/factorization/search.hpp"
#include "recommenders/factorization/trainer.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr double kMinRange = 1e-25;

// The caller's ratings, and their units.
struct RatingData : TrainingData {
  RatingData(const Interactions& data, bool biases, Run& run)
      : TrainingData(data, run),
        global_bias(biases ? summary.mean : 0),
        units(std::hypot(summary.deviation, summary.mean - global_bias)) {}

  [[nodiscard]] Csr sorted(Run& run) const { return sort_into_rows(source.events, n_users, n_items, global_bias, run); }
  [[nodiscard]] Problem problem(Csr&& ratings, Run& run) const {
    return {std::move(ratings), summary.mean - global_bias, units.rating, run};
  }
  [[nodiscard]] Validation validation(std::vector<Entry> entries) const {
    return {std::move(entries), static_cast<float>(summary.lowest - global_bias),
            static_cast<float>(summary.highest - global_bias)};
  }

  double global_bias;
  Units units;
};

void require_room(const RatingData& source, const MatrixFactorizationOptions& options, Method method, const Run& run) {
  // CCD++ keeps the factors a second time, by feature, and two copies of the residuals. A search copies the factors.
  const bool by_feature = method == Method::kCcdPlusPlus;
  const int copies = 1 + (by_feature ? 1 : 0) + (options.regularization ? 0 : 1);
  const double factor_bytes = 4 * (static_cast<double>(options.n_factors) + kRowPadding);
  const double row_bytes = (factor_bytes * copies) + 96;
  const double rows = static_cast<double>(source.n_users) + source.n_items;
  const std::int64_t size = source.n_events();
  // Across ranks, up to twice a rank's share of the items is in messages.
  const int ranks = run.ranks().size();
  const double message_bytes = ranks > 1 ? 2 * factor_bytes * source.n_items / ranks : 0;
  source.require_fit_memory((rows * row_bytes) + message_bytes + (static_cast<double>(size) * (by_feature ? 25 : 21)),
                            options.n_factors);
}

std::optional<Validation> given_validation(const FitExtras& extras, const RatingData& source, Run& run) {
  if (!extras.validation) return std::nullopt;
  source.check_validation(*extras.validation, run);
  return source.validation(entries_of(*extras.validation, source.global_bias));
}

// Settles the fit's settings, and returns the problem of all the data.
Problem resolve_settings(Fit& fit, const RatingData& source, const std::optional<Validation>& given) {
  if (fit.checkpoints.start().search_is_done) return source.problem(source.sorted(fit.run), fit.run);
  const std::int64_t size = source.summary.n_events;
  const bool needs_search = needs_validation(fit.settings);
  if (needs_search && !given && size >= kMinToSplit) {
    {
      // Sorting twice keeps only one copy of the ratings beside the solver's.
      Validation held_out = source.validation({});
      Csr rest = hold_out(source.sorted(fit.run), fit.settings.random_state, held_out.entries, fit.run);
      choose_settings(fit, source.problem(std::move(rest), fit.run), held_out, size);
    }
    return source.problem(source.sorted(fit.run), fit.run);
  }
  Problem problem = source.problem(source.sorted(fit.run), fit.run);
  if (needs_search && given) {
    choose_settings(fit, problem, *given, size);
  } else {
    guess_settings(fit, problem);
  }
  return problem;
}

// Moves trained parameters into a model's side, in the caller's units.
FactorSide finalize_side(Side& trained, Buffer<float>&& baseline_biases, const Fit& fit) {
  const std::int64_t n_factors = trained.factors.cols();
  const auto is_finite = [](float value) { return std::isfinite(value); };
  fit.run.for_ranges(trained.biases.size(), trained.row_grain(),
                     [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                       for (std::int64_t index = begin; index < end; ++index) {
                         float* row = trained.factors.row(index);
                         scale_row(row, fit.units.factor, n_factors, row);
                         trained.biases[index] *= fit.units.rating;
                         if (!is_finite(trained.biases[index]) || !std::all_of(row, row + n_factors, is_finite))
                           throw_diverged(fit);
                       }
                     });
  return {std::move(trained.factors), std::move(trained.biases), std::move(baseline_biases)};
}

}  // namespace

RecommenderState fit_factor_model(const Interactions& data, const MatrixFactorizationOptions& options,
                                  const FitExtras& extras, OpenCheckpoints open_checkpoints, Run& run) {
  const Method method = check_options(options);
  if (method == Method::kHogwild && !run.ranks().is_single()) {
    throw std::invalid_argument("solver 'hogwild' needs shared memory, so it cannot span ranks; use 'sgd' or 'nomad'");
  }
  if (extras.warm_start) check_warm_start(*extras.warm_start, data, options);
  const RatingData source(data, options.biases, run);
  if (source.summary.highest > source.summary.lowest && source.summary.highest - source.summary.lowest < kMinRange) {
    throw std::invalid_argument("the ratings differ by less than 1e-25, too little for float32; rescale them");
  }
  require_room(source, options, method, run);
  const std::optional<Validation> validation = given_validation(extras, source, run);
  RecommenderState model;
  source.describe(model);
  MatrixFactorizationOptions given = options;
  given.solver = name_of(method);
  const auto checkpoints = open_checkpoints(source, source.global_bias, given, extras, model.history, run);
  const FitStart& start = checkpoints->start();
  Fit fit{std::get<MatrixFactorizationOptions>(start.settings),
          method,
          source.units,
          start.is_warm,
          run,
          model.history,
          *checkpoints};
  Problem problem = resolve_settings(fit, source, validation);
  fit.settings.early_stopping = false;
  if (is_sgd(method)) fit.settings.learning_rate = options.learning_rate.value_or(kDefaultLearningRate);
  checkpoints->end_search();

  const int passes = fit.settings.max_iter.value_or(1);
  Parameters parameters = cold_start(problem, fit.settings, method, passes, run);
  // Only the final run starts warm: the earlier model may have seen the ratings that a search holds out.
  if (start.warm_start) {
    copy_warm_rows(warm_start_side(*start.warm_start, Axis::kUsers), model.users.ids, problem.user_counts, options,
                   fit.units, parameters.users, run);
    copy_warm_rows(warm_start_side(*start.warm_start, Axis::kItems), model.items.ids, problem.item_counts, options,
                   fit.units, parameters.items, run);
  }
  {
    Trainer trainer(fit, problem, validation ? &*validation : nullptr, "fit", passes);
    if (fit.starts_warm) {
      trainer.run_with_decay(parameters, objective_of(fit.settings, fit.units), passes, warm_start_rate_scale(fit));
    } else {
      trainer.run_with_annealing(parameters, fit.settings, passes);
    }
  }
  model.predicts_ratings = true;
  model.global_bias = source.global_bias;
  model.users.counts = std::move(problem.user_counts);
  model.items.counts = std::move(problem.item_counts);
  model.events = std::move(problem.ratings);
  // The last checkpoint needs the popularity term, and the parameters in the solver's units. So the items are copied.
  Side items(source.n_items, options.n_factors);
  std::copy(parameters.items.factors.row(0), parameters.items.factors.row(source.n_items), items.factors.row(0));
  items.biases = copy_of(parameters.items.biases);
  FactorModel learned;
  learned.items = finalize_side(items, std::move(problem.baseline.item_biases), fit);
  model.scorer = make_scorer(fit.settings, std::move(learned));
  FactorScorer& scorer = as_factors(*model.scorer);
  Buffer<float> term = choose_popularity_term(model, scorer, source.summary.deviation, fit.settings.random_state, run);
  checkpoints->finish(term);
  scorer.mutable_learned().item_prior = std::move(term);
  scorer.mutable_learned().users = finalize_side(parameters.users, std::move(problem.baseline.user_biases), fit);
  model.timeline = source.timeline(run);
  return model;
}

}  // namespace detail

MatrixFactorizationOptions matrix_factorization_settings(const Recommender& model) {
  return detail::settings_of<MatrixFactorizationOptions>(model);
}

}  // namespace parlearn
