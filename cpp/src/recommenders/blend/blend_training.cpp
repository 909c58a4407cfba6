// The constants here were chosen on validation splits of the data sets in docs/benchmarks-recommending.md.
#include "recommenders/blend/blend_training.hpp"

#include <algorithm>
#include <cmath>

#include "recommenders/base/tuning/tuner.hpp"

namespace parlearn::detail {
namespace {

constexpr std::size_t kMinQueries = 20;
constexpr int kMaxRounds = 3;

// The number of validation queries. It grows with the log, so that they cost about as much as fitting the signals, up
// to a cap beyond which the ranker gains little.
std::int64_t validation_query_count(const Timeline& log, Split split) {
  const auto size = static_cast<double>(log.size());
  const double occurrences_per_query = split == Split::kLast ? 8 : split == Split::kTime ? 90 : 60;
  const double most = split == Split::kLast ? std::min(30000.0, 1.5 * log.rows()) : 12000;
  const double wanted = std::min(size / occurrences_per_query, most);
  return static_cast<std::int64_t>(std::max(wanted, 1500.0));
}

// Small data gives few queries and is quick to fit, so it is split several times.
int validation_round_count(const Timeline& log, Split split) {
  const double affordable = (split == Split::kTime ? 1000000 : 50000) / static_cast<double>(log.size());
  return static_cast<int>(std::clamp(std::round(affordable), 1.0, double{kMaxRounds}));
}

// Keeps an optional signal unless its NDCG plus two standard errors is below half of the best signal's, both on the
// primary queries (see ValidationTask::is_primary) and on the others.
SignalSet select_signals(const ValidationTask& task, SignalScores& primary_scores, Run& run) {
  const SignalSet tried = task.index.signals.used;
  const auto most = static_cast<std::int64_t>(100 + (task.future.queries.size() / 20));
  SignalSet kept = tried;
  for (const Signal signal : kOptionalSignals) kept[signal] = false;
  for (const bool primary : {true, false}) {
    if (!primary && (task.split == Split::kLast || kept == tried)) break;
    const SignalScores scores = score_signals(task, primary, most, {}, run);
    if (primary) primary_scores = scores;
    double best = 0;
    for (const ListScore& score : scores.alone) best = std::max(best, score.new_items);
    for (const Signal signal : kOptionalSignals) {
      const ListScore& score = scores.alone[signal];
      const bool is_near_best = score.new_items + (2 * score.standard_error) >= best / 2;
      if (tried[signal] && is_near_best && (primary || best > 0)) kept[signal] = true;
    }
  }
  return kept;
}

// Extra weight on popularity for a ranker that learned from few targets. It is 0 once the ranker beats popularity by
// three standard errors.
float extra_popularity_weight(const SignalScores& scores, double n_targets) {
  const ListScore& popularity = scores.alone[kPopularitySignal];
  const double gain_over_popularity =
      std::max(scores.blend.new_items - popularity.new_items, scores.blend.with_repeats - popularity.with_repeats);
  const double uncertainty =
      std::clamp(3 - (gain_over_popularity / std::max(scores.blend.standard_error, 1e-9)), 0.0, 1.0);
  const double weight = 4 * uncertainty * std::pow(1000 / std::max(n_targets, 1000.0), 2);
  return weight > 0.1 ? static_cast<float>(weight) : 0;
}

class BlendTrainer {
 public:
  BlendTrainer(const SignalData& all, bool are_counts, const BlendSettings& settings, std::vector<Progress>& history,
               Run& run)
      : all_(all),
        are_counts_(are_counts),
        settings_(settings),
        history_(history),
        run_(run),
        split_(choose_split(settings.split, all.log, all.axis)),
        used_(possible_signals(all.events, all.axis, run)),
        fitter_(
            settings.n_factors, split_, settings.seed, [this](double loss) { stage_->add(loss); }, run),
        selects_signals_(!settings.signals) {
    SignalSet optional_signals;
    for (const Signal signal : kOptionalSignals) optional_signals.set(signal);
    if (settings.signals) used_ &= *settings.signals | ~optional_signals;
  }

  TrainedBlend train() {
    if (settings_.validation) {
      train_on_split(split_from_validation_events(all_.log, all_.axis, *settings_.validation,
                                                  validation_query_count(all_.log, split_), settings_.seed, run_),
                     0);
    }
    for (int round = settings_.validation ? -1 : validation_round_count(all_.log, split_) - 1; round >= 0; --round) {
      const std::int64_t n_queries = validation_query_count(all_.log, split_);
      train_on_split(make_validation_split(all_.log, all_.axis, split_, round, n_queries, settings_.seed, run_), round);
    }
    if (members_.empty()) train_ranker();
    fit_signals("fit", all_);
    return {split_,
            std::move(fitter_.signals),
            std::move(fitter_.factors),
            fitter_.factor_settings,
            average_members(members_),
            measured_,
            scores_};
  }

 private:
  void begin_stage(const char* name, int n_steps) { stage_.emplace(name, n_steps, history_, run_); }

  void fit_signals(const char* stage, const SignalData& data) {
    begin_stage(stage, fitter_.n_steps(data, used_));
    fitter_.fit(data, used_);
  }

  // Fits the signals on the split's past, and collects the ranker's lists. Rounds count down, and round 0 also trains
  // and measures the ranker.
  void train_on_split(const ValidationSplit& future, int round) {
    if (future.queries.size() < kMinQueries) return;
    const Csr events = merged_pairs_of(future.past, all_.events.cols, are_counts_, run_);
    if (std::none_of(events.values.begin(), events.values.end(), [](float value) { return value > 0; })) return;
    const SignalData past{events, future.past, future.axis};
    // Only a temporal split can warm-start without leaking its targets.
    if (split_ != Split::kTime) fitter_.reset();
    fit_signals("inner", past);
    SignalIndex index(fitter_.signals, fitter_.factors.items.view(), &past, run_);
    const ValidationTask task{all_.log, future, split_, index, fitter_.factors.users, settings_.seed + round};
    if (std::exchange(selects_signals_, false)) {
      measured_ = used_;
      used_ = select_signals(task, scores_, run_);
      fitter_.keep_only(used_);
      if (!used_[kUserNeighborSignal]) index.neighbors.reset();
      begin_stage("search", 1);
      stage_->add(0);
    }
    add_ranked_lists(task, lists_, run_);
    if (round > 0) return;
    double n_targets = 0;
    for (const RankedList& list : lists_) n_targets += static_cast<double>(list.n_targets);
    train_ranker();
    measure(task);
    const float weight = extra_popularity_weight(scores_, n_targets);
    for (RankerNetwork& member : members_) member.layers.row(kItemColumns + ItemCounts::kUsers)[0] += weight;
    if (weight > 0) measure(task);
  }

  void train_ranker() {
    begin_stage("ranker", kRankerPasses);
    members_ =
        train_members(lists_, default_linear_weights(), settings_.seed, run_, [&](double loss) { stage_->add(loss); });
    lists_ = {};
  }

  // Scores the ranker and the signals in use. Signals that were dropped keep their scores from the selection.
  void measure(const ValidationTask& task) {
    const auto most = static_cast<std::int64_t>(300 + (task.future.queries.size() / 20));
    const SignalScores earlier = std::exchange(scores_, score_signals(task, true, most, members_, run_));
    for (int signal = 0; signal < kSignals; ++signal) {
      if (!used_[signal]) scores_.alone[signal] = earlier.alone[signal];
    }
    measured_ |= used_;
  }

  const SignalData& all_;
  bool are_counts_;
  const BlendSettings& settings_;
  std::vector<Progress>& history_;
  Run& run_;
  Split split_;
  SignalSet used_;
  std::optional<StageLog> stage_;
  SignalFitter fitter_;
  bool selects_signals_;
  std::vector<RankedList> lists_;
  std::vector<RankerNetwork> members_;
  SignalSet measured_;
  SignalScores scores_;
};

}  // namespace

TrainedBlend train_blend(const Csr& events, const Timeline& log, const TimeAxis& axis, bool are_counts,
                         const BlendSettings& settings, std::vector<Progress>& history, Run& run) {
  const SignalData all{events, log, axis};
  return BlendTrainer(all, are_counts, settings, history, run).train();
}

}  // namespace parlearn::detail
