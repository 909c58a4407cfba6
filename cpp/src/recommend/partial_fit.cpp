// An update is the model's own fit on all the events, started from the model and cut short.
#include "parlearn/partial_fit.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>

#include "recommend/merged_events.hpp"
#include "recommend/state.hpp"
#include "recommend/update.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr const char* kStage = "update";
constexpr double kFreeingShare = 1.0 / 30;  // of new events, from which a row keeps all of its move

auto fit_of(const MatrixFactorizationOptions& /*settings*/) { return fit_matrix_factorization; }
auto fit_of(const ImplicitAlsOptions& /*settings*/) { return fit_implicit_als; }
auto fit_of(const RoBiRankOptions& /*settings*/) { return fit_robirank; }

// Enough passes to place the new rows, and more the more data is new.
// Empty where a fresh run is the better buy: it costs little more, and inherits nothing from too little data.
std::optional<int> warm_passes(const ModelSettings& settings, double new_share) {
  const double whole_run = std::visit([](const auto& options) { return options.max_iter.value_or(1); }, settings);
  const double passes = std::ceil(std::sqrt(whole_run) + (whole_run * new_share));
  if (new_share >= 0.5 || passes >= whole_run) return std::nullopt;
  return static_cast<int>(passes);
}

// Passes also train further on the old events, and over many updates that would overfit a model which stopped
// early. So a row keeps a part of its move that follows the share of new events, in the row or in all the data.
// `bias_shift` makes up for half of the global bias's move.
void hold_back(const ModelSide& earlier, Span<const std::int32_t> new_counts, double new_share, double bias_shift,
               ModelSide& side, Run& run) {
  const std::int64_t n_factors = side.factors.cols();
  const auto hold_rows = [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      if (earlier.counts[row] == 0) continue;
      const double kept = std::max(new_share, 1.0 * new_counts[row] / side.counts[row]) / kFreeingShare;
      if (kept >= 1) continue;
      const auto blend = [kept](double from, double to) { return static_cast<float>(from + (kept * (to - from))); };
      float* factors = side.factors.row(row);
      std::transform(earlier.factors.row(row), earlier.factors.row(row) + n_factors, factors, factors, blend);
      side.biases[row] = blend(earlier.biases[row] + bias_shift, side.biases[row]);
    }
  };
  run.for_ranges(earlier.ids.size(), rows_per_task(n_factors), hold_rows);
}

Progress as_update(Progress pass, double seconds_before) {
  pass.stage = kStage;
  pass.seconds += seconds_before;
  return pass;
}

}  // namespace

Recommender update(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                   const std::optional<ModelSettings>& afresh, const RunContext& context) {
  const RecommenderState& earlier = RecommenderAccess::state(model);
  Run run(context);
  if (earlier.share) {
    earlier.share->refuse("partial_fit", "fit again with warm_start, or save the model on all ranks and load the file");
  }
  if (!earlier.events) {
    throw std::invalid_argument("partial_fit needs the training events, but the model was saved without them");
  }
  const MergedEvents merged(earlier, data, options.duplicates, run);
  const Interactions all = merged.view();
  const double new_share = static_cast<double>(data.events.users.size()) / static_cast<double>(all.events.users.size());

  std::vector<Progress> history = earlier.history;
  RunContext relabelled = context;
  relabelled.on_progress = [&, seconds_before = run.seconds()](const Progress& pass) {
    history.push_back(as_update(pass, seconds_before));
    run.report(history.back());
  };
  const std::optional<int> passes = afresh ? std::nullopt : warm_passes(earlier.settings, new_share);
  const auto fit = [&](auto settings) {
    FitExtras extras;
    if (passes) {
      extras.warm_start = model;
      settings.max_iter = passes;
      settings.random_state += earlier.history.size();  // or every update would draw the same samples
    }
    return fit_of(settings)(all, settings, relabelled, extras);
  };
  RecommenderState updated = RecommenderAccess::reclaim(std::visit(fit, afresh.value_or(earlier.settings)));
  // ImplicitALS runs to convergence, and rotates its factors, so old and new ones do not mix.
  if (passes && model.kind() != RecommenderKind::kImplicitAls) {
    const double bias_shift = (earlier.global_bias - updated.global_bias) / 2;
    hold_back(earlier.users, merged.new_by_user(), new_share, bias_shift, updated.users, run);
    hold_back(earlier.items, merged.new_by_item(), new_share, bias_shift, updated.items, run);
  }
  if (!afresh) updated.settings = earlier.settings;
  updated.history = std::move(history);
  return RecommenderAccess::publish(std::move(updated));
}

}  // namespace detail

Recommender partial_fit(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                        const RunContext& context) {
  return detail::update(model, data, options, std::nullopt, context);
}

}  // namespace parlearn
