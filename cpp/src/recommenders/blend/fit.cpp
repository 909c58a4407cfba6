#include "recommenders/blend/fit.hpp"

#include <limits>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/blend/blend_scorer.hpp"
#include "recommenders/robirank/fit.hpp"

namespace parlearn {
namespace detail {
namespace {

SignalSet signals_named(const std::string& list) {
  std::array<Choice<Signal>, kSignals> choices{};
  for (int signal = 0; signal < kSignals; ++signal) choices[signal] = {kSignalNames[signal], Signal(signal)};
  SignalSet signals;
  std::istringstream names(list);
  for (std::string name; std::getline(names >> std::ws, name, ',');) signals.set(choose("signals", choices, name));
  return signals;
}

std::string names_of_optional(SignalSet signals) {
  std::string list;
  for (const Signal signal : kOptionalSignals) {
    if (signals[signal]) list.append(list.empty() ? "" : ",").append(kSignalNames[signal]);
  }
  return list;
}

BlendSettings checked_settings(const AutoRecommenderOptions& options) {
  check_at_least_one("n_factors", static_cast<double>(options.n_factors));
  return {options.n_factors, choose("validation_split", kSplits, options.validation_split.value_or("auto")),
          options.signals ? std::optional(signals_named(*options.signals)) : std::nullopt, options.random_state};
}

// An estimate of a fit's peak memory, beyond the model's own events and timeline.
double blend_bytes(const TrainingData& data, std::int64_t n_factors) {
  const auto n_rows = static_cast<double>(std::max(data.n_events(), data.source.occurrences.events.users.size()));
  const double factor_row = 4 * (static_cast<double>(n_factors) + kRowPadding);
  return (80 * n_rows) + (factor_row * ((2.0 * data.n_users) + (5.0 * data.n_items))) +
         std::min(400 * n_rows, 5000.0 * data.n_items) + std::min(1000 * n_rows, 4e8);
}

}  // namespace

void OptionFields<AutoRecommenderOptions>::check_resolved(const Options& options) {
  if (checked_settings(options).split == Split::kAuto || !options.signals) {
    throw std::invalid_argument("a setting that the fit chooses is unset");
  }
}

RecommenderState fit_recommender(const Interactions& data, const AutoRecommenderOptions& options,
                                 const FitExtras& extras, Run& run) {
  BlendSettings settings = checked_settings(options);
  const TrainingData checked(data, run);
  checked.check_likes();
  checked.require_fit_memory(blend_bytes(checked, options.n_factors), options.n_factors);
  if (extras.validation) checked.check_validation(*extras.validation, run);
  settings.validation = extras.validation;
  RecommenderState model = checked.ranking_state(run);
  const Timeline unordered = model.timeline ? Timeline() : unordered_log(*model.events);
  TrainedBlend trained = train_blend(*model.events, model.timeline ? *model.timeline : unordered,
                                     time_axis_of(model.timeline, run), model.are_counts, settings, model.history, run);

  BlendModel blend{
      options,
      std::move(trained.signals),
      make_scorer(trained.factor_settings, {{std::move(trained.factors.users)}, {std::move(trained.factors.items)}}),
      std::make_shared<RankerNetwork>(std::move(trained.ranker)),
      trained.measured,
      trained.scores,
      model.timeline ? model.timeline->size() : model.n_events};
  blend.settings.validation_split = name_in(kSplits, trained.split);
  if (!options.signals) blend.settings.signals = names_of_optional(blend.signals.used);
  model.scorer = std::make_shared<BlendScorer>(std::move(blend));
  return model;
}

}  // namespace detail

Recommender fit_auto_recommender(const Interactions& data, const AutoRecommenderOptions& options,
                                 const RunContext& context) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, {}, run), run);
}

AutoRecommenderOptions auto_recommender_settings(const Recommender& model) {
  return detail::settings_of<AutoRecommenderOptions>(model);
}

BlendReport blend_report(const Recommender& model) {
  (void)auto_recommender_settings(model);  // which refuses other kinds
  const detail::BlendModel& blend =
      dynamic_cast<const detail::BlendScorer&>(*detail::RecommenderAccess::state(model).scorer).blend();
  const auto known = [&](double score) {
    return blend.measured.any() ? score : std::numeric_limits<double>::quiet_NaN();
  };
  const detail::SignalScores& scores = blend.scores;
  BlendReport report{
      {}, known(scores.blend.new_items), known(scores.blend.with_repeats), known(scores.blend.standard_error)};
  for (int signal = 0; signal < detail::kSignals; ++signal) {
    if (!blend.measured[signal] && !blend.signals.used[signal]) continue;
    report.signals.push_back({detail::kSignalNames[signal], blend.signals.used[signal],
                              known(scores.alone[signal].new_items), known(scores.alone[signal].with_repeats),
                              known(scores.importances[signal])});
  }
  return report;
}

}  // namespace parlearn
