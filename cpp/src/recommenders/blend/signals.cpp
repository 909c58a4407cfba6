// The constants here were chosen on validation splits of the data sets in docs/benchmarks-recommending.md.
#include "recommenders/blend/signals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "recommenders/blend/transitions.hpp"
#include "recommenders/item_tables/ease.hpp"
#include "recommenders/item_tables/item_neighbors.hpp"
#include "recommenders/item_tables/sparse_product.hpp"
#include "recommenders/robirank/settings.hpp"
#include "recommenders/robirank/trainer.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kKeptEaseWeights = 128;
constexpr double kTableHalfLife = 0.3;  // as a share of the log's span
constexpr std::int64_t kMaxItemKnnHistory = 300;

// EASE is solved on the most liked items: as many as cost about as much as a few passes of the factors. Empty if those
// have less than two thirds of the events.
std::vector<std::int32_t> ease_items(const Csr& events, Run& run) {
  const Buffer<std::int32_t> sizes = column_sizes(events, run);
  std::vector<std::int32_t> items(events.cols);
  std::iota(items.begin(), items.end(), 0);
  std::stable_sort(items.begin(), items.end(), [&](auto left, auto right) { return sizes[left] > sizes[right]; });
  const double affordable = std::min(36 * std::cbrt(static_cast<double>(events.size())), 8192.0);
  items.resize(std::min(items.size(), static_cast<std::size_t>(affordable)));
  std::int64_t covered = 0;
  for (const std::int32_t item : items) covered += sizes[item];
  if (3 * covered < 2 * events.size()) return {};
  std::sort(items.begin(), items.end());
  return items;
}

// Dense EASE on `items`, keeping the largest weights of each row. The result has the original item indices.
Csr pruned_ease(const Csr& weights, const std::vector<std::int32_t>& items, Run& run) {
  const auto size = static_cast<std::int32_t>(items.size());
  if (size == 0) return {0, 0, 0};
  std::vector<std::int32_t> places(weights.cols, kUnknown);
  for (std::int32_t place = 0; place < size; ++place) places[items[place]] = place;
  std::vector<std::vector<ScoredId>> rows(run.threads());
  const Csr part = collect_rows(size, balanced_row_cuts(weights, 1 << 16), run, [&](auto user, int thread) -> auto& {
    rows[thread].clear();
    for (std::int64_t at = weights.offsets[user]; at < weights.offsets[user + 1]; ++at) {
      const std::int32_t place = places[weights.indices[at]];
      if (place != kUnknown) rows[thread].emplace_back(place, weights.values[at]);
    }
    return rows[thread];
  });
  const double squares = std::inner_product(part.values.begin(), part.values.end(), part.values.begin(), 0.0);
  const Matrix dense = dense_ease(part, 1 + (4 * squares / size), run);

  std::vector<TopK> largest(run.threads());
  return collect_rows(weights.cols, even_item_cuts(weights.cols), run, [&](std::int32_t item, int thread) -> auto& {
    rows[thread].clear();
    if (places[item] == kUnknown) return rows[thread];
    const float* row = dense.row(places[item]);
    largest[thread].reset(kKeptEaseWeights, TopK::kPositive);
    for (std::int32_t place = 0; place < size; ++place) largest[thread].offer(place, std::abs(row[place]));
    for (const ScoredId entry : largest[thread].by_id()) rows[thread].emplace_back(items[entry.id()], row[entry.id()]);
    return rows[thread];
  });
}

std::vector<float> occurrence_weights(const SignalData& data) {
  std::vector<float> weights(data.log.times.size());
  std::transform(data.log.times.begin(), data.log.times.end(), weights.begin(),
                 [&](double time) { return age_weight(data.axis, data.axis.now - time); });
  return weights;
}

std::vector<std::uint8_t> are_nonzero(const Buffer<std::int32_t>& counts) {
  std::vector<std::uint8_t> flags(counts.size());
  std::transform(counts.begin(), counts.end(), flags.begin(), [](std::int32_t count) { return count > 0; });
  return flags;
}

std::vector<std::uint8_t> nonzero_rows(const Matrix& factors) {
  std::vector<std::uint8_t> flags(factors.rows());
  for (std::int64_t row = 0; row < factors.rows(); ++row) {
    flags[row] = std::any_of(factors.row(row), factors.row(row + 1), [](float value) { return value != 0; });
  }
  return flags;
}

// `usual` / sqrt(size) passes, but between a third of `usual` and all of it. `size` is relative to a reference size.
double passes_on(double size, double usual) { return usual / std::clamp(std::sqrt(size), 1.0, 3.0); }

void clear_untrained(const std::vector<std::uint8_t>& trained, Matrix& factors) {
  for (std::int64_t row = 0; row < factors.rows(); ++row) {
    if (trained[row] == 0) std::fill_n(factors.row(row), factors.stride(), 0);
  }
}

void copy_trained(const std::vector<std::uint8_t>& trained, const Matrix& from, Matrix& to) {
  for (std::size_t row = 0; row < trained.size(); ++row) {
    if (trained[row] != 0) std::copy_n(from.row(row), from.stride(), to.row(row));
  }
}

}  // namespace

SignalSet possible_signals(const Csr& events, const TimeAxis& axis, Run& run) {
  SignalSet possible;
  possible.set();
  possible[kTransitionSignal] = possible[kSequenceSignal] = possible[kTrendSignal] = axis.kind != TimeKind::kNone;
  possible[kEaseSignal] = !ease_items(events, run).empty();
  return possible;
}

float age_weight(const TimeAxis& axis, double age) {
  if (!(axis.span > 0)) return 1;
  return static_cast<float>(std::exp2(-std::clamp(age / (kTableHalfLife * axis.span), 0.0, 6.0)));
}

Csr age_weighted_likes(const SignalData& data, Run& run) {
  const Csr& events = data.events;
  std::vector<std::vector<ScoredId>> rows(run.threads());
  std::vector<std::vector<double>> latest(run.threads());
  return collect_rows(events.cols, balanced_row_cuts(events, 1 << 16), run, [&](auto user, int thread) -> auto& {
    const History history = data.log.times.empty() ? History{} : history_in(data.log, user);
    latest[thread].resize(history.times.empty() ? 0 : events.cols);
    for (std::int64_t at = 0; at < history.times.size(); ++at) latest[thread][history.items[at]] = history.times[at];
    rows[thread].clear();
    for (std::int64_t at = events.offsets[user]; at < events.offsets[user + 1]; ++at) {
      const std::int32_t item = events.indices[at];
      if (events.values[at] <= 0) continue;
      rows[thread].emplace_back(
          item, history.times.empty() ? 1 : age_weight(data.axis, data.axis.now - latest[thread][item]));
    }
    return rows[thread];
  });
}

void SignalFitter::keep_only(SignalSet used) {
  signals.used = used;
  for (int table = 0; table < kBlendTables; ++table) {
    if (!used[kSignalOfTable[table]]) signals.tables[table].reset();
  }
  if (!used[kSequenceSignal]) signals.sequence = {};
}

void SignalFitter::reset() {
  trained_ = {};
  signals = {};
}

void SignalFitter::resume(Factors&& earlier, SequenceModel&& sequence) {
  factors = std::move(earlier);
  signals.sequence = std::move(sequence);
  trained_ = {nonzero_rows(factors.users), nonzero_rows(factors.items)};
}

double SignalFitter::factor_passes(const Csr& events) const {
  return passes_on(static_cast<double>(events.size()) / 4e6, split_ == Split::kRandom ? 26 : 10);
}

int SignalFitter::factor_steps(const Csr& events) const {
  return static_cast<int>(std::ceil((trained_.empty() ? 1 : 0.4) * factor_passes(events)));
}

double SignalFitter::sequence_passes(const Timeline& log) const {
  return (signals.sequence.empty() ? 1 : 0.5) *
         passes_on(static_cast<double>(log.size()) / 4e5, split_ == Split::kLast ? 4 : 1);
}

int SignalFitter::n_steps(const SignalData& data, SignalSet used) const {
  const int n_tables = used[kTransitionSignal] + used[kItemNeighborSignal] + used[kEaseSignal];
  return factor_steps(data.events) + n_tables +
         (used[kSequenceSignal] ? static_cast<int>(std::ceil(sequence_passes(data.log))) : 0);
}

// RoBiRank near its own search's starting point. The penalty is heavier, since other signals supply the detail.
void SignalFitter::fit_factors(const Csr& events) {
  const bool is_warm = !trained_.empty();
  const double passes = factor_passes(events);
  RoBiRankOptions options;
  options.n_factors = n_factors_;
  options.random_state = seed_ + (is_warm ? 1 : 0);
  RoBiRankTrainer trainer(events, with_default_values(options), run_);
  const double count = trainer.typical_count();
  const double size = std::max(count, 10.0) / 20;
  options.regularization_exponent = 0.65;
  options.regularization = 0.205 * std::pow(size, -0.6) * std::pow(passes / 20, 0.1) * std::pow(count, 0.35);
  options.learning_rate = 0.4 * std::pow(size, 0.15) * std::pow(passes / 20, -0.25);
  options.max_iter = factor_steps(events);
  factor_settings = with_default_values(options);

  Factors start = robirank_start(events, options, run_);
  copy_trained(trained_.users, factors.users, start.users);
  copy_trained(trained_.items, factors.items, start.items);
  factors = std::move(start);
  trainer.start(factor_settings, trained_, factors);
  for (int pass = 0; pass < *options.max_iter; ++pass) on_step_(trainer.pass());
  trainer.share_items();
  trained_ = {are_nonzero(row_sizes(events)), are_nonzero(column_sizes(events, run_))};
  clear_untrained(trained_.users, factors.users);
  clear_untrained(trained_.items, factors.items);
}

void SignalFitter::fit_sequence(const Timeline& log) {
  const bool is_warm = !signals.sequence.empty();
  const double passes = sequence_passes(log);
  if (!is_warm) signals.sequence = initial_sequence_model(factors.items, log);
  train_sequence_model(log, passes, is_warm ? 0.35F : 0.7F, seed_ + (is_warm ? 1000 : 0), signals.sequence, run_,
                       on_step_);
}

void SignalFitter::fit(const SignalData& data, SignalSet used) {
  keep_only(used);
  signals.tables = {};
  signals.counts = count_items(data.log, data.events.cols, data.axis, run_);
  fit_factors(data.events);
  if (used[kSequenceSignal]) fit_sequence(data.log);
  const auto keep = [&](BlendTable table, Csr&& rows) {
    signals.tables[table] = std::make_shared<Csr>(std::move(rows));
  };
  if (used[kTransitionSignal]) {
    Transitions transitions = count_transitions(data.log, data.events.cols, occurrence_weights(data), run_);
    keep(kNextTable, std::move(transitions.next));
    keep(kPreviousTable, std::move(transitions.previous));
    on_step_(0);
  }
  const Csr weights = age_weighted_likes(data, run_);
  if (used[kItemNeighborSignal]) {
    keep(kNeighborTable, item_neighbors(CappedHistories(weights, run_, kMaxItemKnnHistory), kBlendNeighbors, run_));
    on_step_(0);
  }
  if (used[kEaseSignal]) {
    keep(kEaseTable, pruned_ease(weights, ease_items(data.events, run_), run_));
    on_step_(0);
  }
}

}  // namespace parlearn::detail
