#include "factor_models/solved_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "factor_models/warm_start.hpp"
#include "recommend/update.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn::detail {
namespace {

constexpr double kFreeingShare = 1.0 / 30;  // of new events, from which a row keeps all of its move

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
void hold_back(const EarlierSide& earlier, Span<const std::int32_t> counts, Span<const std::int32_t> new_counts,
               double new_share, double bias_shift, FactorSide& side, Run& run) {
  const std::int64_t n_factors = side.factors.cols();
  const auto hold_rows = [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      if (earlier.counts[row] == 0) continue;
      const double kept = std::max(new_share, 1.0 * new_counts[row] / counts[row]) / kFreeingShare;
      if (kept >= 1) continue;
      const auto blend = [kept](double from, double to) { return static_cast<float>(from + (kept * (to - from))); };
      float* factors = side.factors.row(row);
      std::transform(earlier.factors.row(row), earlier.factors.row(row) + n_factors, factors, factors, blend);
      side.biases[row] = blend(earlier.biases[row] + bias_shift, side.biases[row]);
    }
  };
  run.for_ranges(earlier.ids.size(), rows_per_task(n_factors), hold_rows);
}

}  // namespace

FoldedUser SolvedScorer::fold_in(const RecommenderState& model, EventRow events, Run& run) const {
  std::vector<std::int32_t> items;
  std::vector<float> values;
  for (std::int64_t place = 0; place < events.items.size(); ++place) {
    if (!is_trained(model.items, events.items[place])) continue;
    items.push_back(events.items[place]);
    values.push_back(events.values[place]);
  }
  if (items.empty()) return {Matrix(1, learned().items.factors.cols())};
  return solve_user(model, {items, values}, run);
}

RecommenderState SolvedScorer::update(const Update& update, Run& run) const {
  const RecommenderState& earlier = RecommenderAccess::state(update.earlier());
  const std::optional<int> passes = warm_passes(settings_, update.new_share());
  if (!passes) return refit(update.all(), settings_, {}, run);

  ModelSettings short_run = settings_;
  const auto cut_short = [&](auto& options) {
    options.max_iter = passes;
    options.random_state += earlier.history.size();  // or every update would draw the same samples
  };
  std::visit(cut_short, short_run);
  FitExtras extras;
  // The earlier model's own scorer may be one that holds this.
  extras.warm_start =
      as_warm_start(earlier.users, earlier.items, std::const_pointer_cast<SolvedScorer>(shared_from_this()));
  RecommenderState updated = refit(update.all(), short_run, extras, run);
  auto& scorer = dynamic_cast<SolvedScorer&>(*updated.scorer);
  scorer.settings_ = settings_;
  // ImplicitALS runs to convergence, and rotates its factors, so old and new ones do not mix.
  if (kind().id == RecommenderKind::kImplicitAls) return updated;
  const double bias_shift = (earlier.global_bias - updated.global_bias) / 2;
  hold_back({earlier.users, learned().users}, updated.users.counts, update.new_by_user(), update.new_share(),
            bias_shift, scorer.unpublished().users, run);
  hold_back({earlier.items, learned().items}, updated.items.counts, update.new_by_item(), update.new_share(),
            bias_shift, scorer.unpublished().items, run);
  return updated;
}

}  // namespace parlearn::detail
