// Fits BilinearRanker: maps the events to rows of the feature tables, weights them, and minimises the penalised loss.
#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/id_translation.hpp"
#include "recommenders/base/trend.hpp"
#include "recommenders/factor_models/trained_rows.hpp"
#include "recommenders/feature_rankers/bilinear_loss.hpp"
#include "recommenders/feature_rankers/fields.hpp"
#include "recommenders/feature_rankers/gains.hpp"
#include "recommenders/feature_rankers/side_table.hpp"
#include "recommenders/feature_rankers/state.hpp"
#include "recommenders/implicit_feedback/confidence.hpp"
#include "support/random.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr std::int64_t kHeldOutEvents = 5000;
constexpr std::int64_t kMinRivals = 256;
constexpr std::int64_t kPairBudget =
    1 << 24;  // (event, rival) pairs in one evaluation, which sets the default n_rivals

// How a value becomes a gain. Empty for "graded", whose gain is 2^value - 1.
using Gain = std::optional<Confidence>;
constexpr std::array<Choice<Gain>, 4> kGains{
    {{"log", Confidence::kLog}, {"linear", Confidence::kLinear}, {"binary", Confidence::kBinary}, {"graded", {}}}};

Gain check_options(const BilinearRankerOptions& options) {
  check_penalty_settings(penalty_settings(options));
  if (options.n_rivals && *options.n_rivals < 2) {
    throw std::invalid_argument("n_rivals must be at least 2, got " + std::to_string(*options.n_rivals));
  }
  return choose("confidence", kGains, options.confidence);
}

EventSummary summarize(const Interactions& data, Run& run) {
  const EventSummary summary =
      check_events(data.events, data.user_ids.size(), data.item_ids.size(), Unknowns::kRefused, run);
  if (static_cast<float>(summary.highest) <= 0) {
    throw std::invalid_argument("no value is above 0, so there is no like to learn from");
  }
  return summary;
}

// Checked events by the tables' rows, less those of an id that is unknown and has no features to go by.
Csr sort_events(const Interactions& data, const EventSummary& summary, const SideTable& users, const SideTable& items,
                Run& run) {
  constexpr double kSortingBytes = 33;  // an event
  require_memory(kSortingBytes * static_cast<double>(data.events.users.size()), "sorting the events");
  Buffer<std::int32_t> rows = users.rows_of(data.events.users, data.user_ids, summary.n_users, run);
  Buffer<std::int32_t> cols = items.rows_of(data.events.items, data.item_ids, summary.n_items, run);
  Buffer<float> values(rows.size());
  run.check_interrupt();
  std::int64_t kept = 0;
  for (std::int64_t event = 0; event < rows.size(); ++event) {
    if (rows[event] == kUnknown || cols[event] == kUnknown) continue;
    rows[kept] = rows[event];
    cols[kept] = cols[event];
    values[kept++] = static_cast<float>(value_of(data.events, event));
  }
  if (kept == 0) throw std::invalid_argument("no event has a user and an item that the model can score");
  return sort_into_rows({{rows.data(), kept}, {cols.data(), kept}, {values.data(), kept}}, users.ids().size(),
                        items.ids().size(), 0, run);
}

// The entries of `events` for which value_at(place) is not 0, with that value.
template <class ValueAt>
Csr select(const Csr& events, const ValueAt& value_at, Run& run) {
  std::int64_t size = 0;
  for (std::int64_t place = 0; place < events.size(); ++place) size += value_at(place) != 0 ? 1 : 0;
  Csr selected(events.rows, events.cols, size);
  std::int64_t next = 0;
  for (std::int32_t user = 0; user < events.rows; ++user) {
    if (user % 1024 == 0) run.check_interrupt();
    for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
      const float value = value_at(place);
      if (value == 0) continue;
      selected.indices[next] = events.indices[place];
      selected.values[next++] = value;
    }
    selected.offsets[user + 1] = next;
  }
  return selected;
}

Buffer<float> event_weights(const Csr& events, Gain gain, Run& run) {
  Buffer<float> weights(events.size());
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, 1 << 14);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
    std::vector<double> values;
    for (std::int32_t user = cuts[part]; user < cuts[part + 1]; ++user) {
      values.assign(events.values.data() + events.offsets[user], events.values.data() + events.offsets[user + 1]);
      if (gain) {
        for (double& value : values) value = std::copysign(strength(*gain, static_cast<float>(value)), value);
      } else {
        grades_to_gains(values);
      }
      gains_to_weights(values);
      std::copy(values.begin(), values.end(), weights.data() + events.offsets[user]);
    }
  });
  return weights;
}

class BilinearFit {
 public:
  BilinearFit(const Interactions& data, const SideFeatures& features, const BilinearRankerOptions& options, Run& run)
      : data_(data),
        run_(run),
        options_(options),
        gain_(check_options(options)),
        summary_(summarize(data, run)),
        users_(features.users, data.user_ids, summary_.n_users, "user", run),
        items_(features.items, data.item_ids, summary_.n_items, "item", run),
        events_(sort_events(data, summary_, users_, items_, run)),
        weights_(event_weights(events_, gain_, run)),
        trained_users_{users_.features(), rows_with_events(row_sizes(events_)), "user_features"},
        trained_items_{items_.features(), rows_with_events(column_sizes(events_, run)), "item_features"} {
    const auto n_items = static_cast<std::int64_t>(trained_items_.trained_rows.size());
    const std::int64_t n_affordable = std::min(kPairBudget / events_.size(), n_items);
    options_.n_rivals = options_.n_rivals.value_or(std::max(kMinRivals, n_affordable));
    require_fit_memory();
  }

  BilinearRanker train(const std::optional<Interactions>& validation) && {
    const BilinearScores scores(trained_users_, trained_items_, run_);
    PenalizedProblem problem{
        scores.training_loss(lists(options_.random_state, [](std::int64_t /*place*/) { return true; })),
        scores.variances(), std::nullopt, [&] { return split_events(scores); }};
    if (validation) problem.validation = scores.held_out_loss(validation_lists(*validation));
    PenalizedFit fit = fit_penalized(problem, penalty_settings(options_), run_);

    auto form = std::make_shared<BilinearForm>();
    std::tie(form->users, form->items) = scores.projections(fit.weights);
    form->users.by_id = users_.by_id();
    form->items.by_id = items_.by_id();
    form->settings = options_;
    form->settings.regularization = fit.regularization;
    form->record = std::move(fit.record);
    Buffer<std::int32_t> likes(events_.cols);
    for (std::int64_t at = 0; at < events_.size(); ++at) likes[events_.indices[at]] += events_.values[at] > 0 ? 1 : 0;
    return RankerAccess::publish(
        form,
        {users_.ids(), items_.ids(), project(form->users, users_.features(), users_.name(), run_),
         project(form->items, items_.features(), items_.name(), run_), std::move(likes), std::move(events_), trend()});
  }

 private:
  void require_fit_memory() const {
    const auto user_cols = static_cast<double>(users_.features().cols() + 1);
    const auto item_cols = static_cast<double>(items_.features().cols() + 1);
    const double width = std::min(user_cols, item_cols);
    const double factors = (static_cast<double>(events_.rows) + events_.cols) * (width + kRowPadding) * 16;
    const double lists = RivalLists::bytes(static_cast<double>(events_.size()), events_.rows,
                                           std::min<double>(*options_.n_rivals, events_.cols), width, run_.threads());
    const auto count = [](const SideTable& side) {
      return std::to_string(side.features().cols()) + (side.by_id() ? " ids in place of " : " ") + side.name();
    };
    require_memory_for_weights(user_cols * item_cols, factors + (3 * lists),
                               "a weight for each pair of " + count(users_) + " and " + count(items_));
  }

  template <class Includes>
  std::shared_ptr<const RivalLists> lists(std::uint64_t seed, const Includes& includes) const {
    const auto weight_at = [&](std::int64_t place) { return includes(place) ? weights_[place] : 0.0F; };
    return std::make_shared<RivalLists>(select(events_, weight_at, run_), trained_items_.trained_rows,
                                        *options_.n_rivals, seed, run_);
  }

  // Held-out events get another sample of rivals, so that overfitting the training sample is not rewarded.
  [[nodiscard]] std::uint64_t held_out_seed() const { return ~options_.random_state; }

  // Every kFolds consecutive events go to different folds, so that each user is spread evenly over them.
  [[nodiscard]] std::vector<Fold> split_events(const BilinearScores& scores) const {
    const auto fold_of = [&](std::int64_t place) {
      return (place + Random(options_.random_state, Stream::kHoldOut, place / kFolds).below(kFolds)) % kFolds;
    };
    std::vector<Fold> folds;
    for (std::int64_t fold = 0; fold < folds_to_use(events_.size(), kHeldOutEvents); ++fold) {
      Fold split{
          scores.training_loss(
              lists(options_.random_state, [&](std::int64_t place) { return fold_of(place) != fold; })),
          scores.training_loss(lists(held_out_seed(), [&](std::int64_t place) { return fold_of(place) == fold; }))};
      if (split.training.total_weight > 0 && split.held_out.total_weight > 0) folds.push_back(std::move(split));
    }
    return folds;
  }

  // The validation data's items are ranked among the training data's.
  [[nodiscard]] std::shared_ptr<const RivalLists> validation_lists(const Interactions& validation) const try {
    const Csr events = sort_events(validation, summarize(validation, run_), users_, items_, run_);
    const Buffer<float> weights = event_weights(events, gain_, run_);
    Csr weighted = select(events, [&](std::int64_t place) { return weights[place]; }, run_);
    if (weighted.size() == 0) throw std::invalid_argument("every event that the model can score has the value 0");
    Buffer<std::int32_t> counts = column_sizes(events, run_);
    for (const std::int32_t item : trained_items_.trained_rows) counts[item] = 1;
    return std::make_shared<RivalLists>(std::move(weighted), rows_with_events(counts), *options_.n_rivals,
                                        held_out_seed(), run_);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("in the validation data, ") + error.what());
  }

  // The items' time-decayed popularity, in the feature table's order. Empty without times.
  [[nodiscard]] std::optional<Trend> trend() const {
    if (!has_times(data_.occurrences.times.kind)) return std::nullopt;
    const Trend own = choose_trend(TrainingData(data_, run_).ranking_state(run_), run_);
    if (own.shares.empty()) return std::nullopt;
    const Buffer<std::int32_t> rows =
        model_indices(data_.item_ids, static_cast<std::int32_t>(own.shares.size()), items_.ids(), "the item", run_);
    Trend trend{own.half_life, Buffer<float>(items_.ids().size())};
    for (std::int64_t item = 0; item < rows.size(); ++item) {
      if (rows[item] != kUnknown) trend.shares[rows[item]] = own.shares[item];
    }
    return trend;
  }

  const Interactions& data_;
  Run& run_;
  BilinearRankerOptions options_;
  Gain gain_;
  EventSummary summary_;
  SideTable users_;
  SideTable items_;
  Csr events_;
  Buffer<float> weights_;  // r, for each of events_
  BilinearScores::Source trained_users_;
  BilinearScores::Source trained_items_;
};

}  // namespace

void OptionFields<BilinearRankerOptions>::check_resolved(const Options& options) { (void)check_options(options); }

}  // namespace detail

BilinearRanker fit_bilinear_ranker(const Interactions& data, const SideFeatures& features,
                                   const BilinearRankerOptions& options, const RunContext& context,
                                   const std::optional<Interactions>& validation) {
  detail::Run run(context);
  if (!features.users && !features.items) {
    throw std::invalid_argument("user_features or item_features are needed; with neither, use RoBiRank");
  }
  return detail::BilinearFit(data, features, options, run).train(validation);
}

}  // namespace parlearn
