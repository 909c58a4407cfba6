// partial_fit keeps the ranker, and reads only the histories of the users with new events. It recounts those,
// initialises each new item from the items that it co-occurs with, and folds the users in. Once the log has grown by a
// tenth, the signals are refitted from a warm start, so that the amortised work is proportional to the new events.
#include "recommenders/base/update.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "core/serial_run.hpp"
#include "recommenders/base/sort_distinct.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/blend/blend_scorer.hpp"
#include "recommenders/blend/vector_math.hpp"
#include "recommenders/blend/zero_extended.hpp"
#include "recommenders/item_tables/sparse_product.hpp"
#include "recommenders/robirank/fit.hpp"

namespace parlearn::detail {
namespace {

constexpr double kRefitGrowth = 1.1;
constexpr std::int64_t kCooccurrenceWindow = 64;

class BlendUpdate {
 public:
  BlendUpdate(const BlendModel& earlier, const Update& update, const RecommenderState& model, Run& run)
      : earlier_(earlier),
        before_(RecommenderAccess::state(update.earlier())),
        model_(model),
        run_(run),
        n_items_(static_cast<std::int32_t>(model.items.ids.size())),
        signals_{earlier.signals.used, {}, earlier.signals.tables, zero_extended(earlier.signals.sequence, n_items_)},
        factors_{zero_extended(earlier.factors->factors().users, model.users.ids.size()),
                 zero_extended(earlier.factors->factors().items, n_items_)} {
    for (std::int32_t user = 0; user < update.new_by_user().size(); ++user) {
      if (update.new_by_user()[user] > 0) updated_users_.push_back(user);
    }
    recount_items();
    count_cooccurrences();
    initialize_new_items();
  }

  /// Call either this or refit_signals, once: each moves the result out.
  BlendModel fold_in_users() {
    add_new_neighbors();
    BlendModel blend = finish(std::any_cast<RoBiRankOptions>(earlier_.factors->settings()), earlier_.n_fitted);
    FactorScorer& scorer = as_factors(*blend.factors);
    Matrix folded(static_cast<std::int64_t>(updated_users_.size()), blend.settings.n_factors);
    const auto fold = [&](std::int64_t at, Run& run) {
      const FoldedUser user = scorer.fold_in(model_, known_user(model_, updated_users_[at]), run);
      std::copy_n(user.factors.row(0), folded.cols(), folded.row(at));
    };
    if (!updated_users_.empty()) fold(0, run_);  // on all threads, since the first builds what the scorer derives
    run_.for_each(std::max<std::int64_t>(folded.rows() - 1, 0),
                  [&](std::int64_t at, int thread) { fold(at + 1, SerialRun(run_, thread).run()); });
    for (std::int64_t at = 0; at < folded.rows(); ++at) {
      std::copy_n(folded.row(at), folded.cols(), scorer.mutable_learned().users.factors.row(updated_users_[at]));
    }
    return blend;
  }

  BlendModel refit_signals(Split split, std::vector<Progress>& history) {
    const Timeline unordered = model_.timeline ? Timeline() : unordered_log(*model_.events);
    const SignalData data{*model_.events, model_.timeline ? *model_.timeline : unordered,
                          time_axis_of(model_.timeline, run_)};
    std::optional<StageLog> log;
    SignalFitter fitter(
        earlier_.settings.n_factors, split, earlier_.settings.random_state + data.log.size(),
        [&](double loss) { log->add(loss); }, run_);
    for (std::int32_t item = 0; content_ && item < n_items_; ++item) {
      if (!is_trained(model_.items, item)) std::fill_n(factors_.items.row(item), factors_.items.stride(), 0);
    }
    fitter.resume(std::move(factors_), std::move(signals_.sequence));
    log.emplace("fit", fitter.n_steps(data, signals_.used), history, run_);
    fitter.fit(data, signals_.used);
    signals_ = std::move(fitter.signals);
    factors_ = std::move(fitter.factors);
    if (content_) {
      content_ =
          fit_content(content_->features, model_, content_->mix, earlier_.settings.random_state, factors_.items, run_);
    }
    return finish(fitter.factor_settings, data.log.size());
  }

 private:
  [[nodiscard]] History history_of(const RecommenderState& state, std::int32_t user) const {
    if (user >= state.users.ids.size()) return {};
    return blend_history(known_user(state, user), earlier_.signals.counts.axis);
  }

  [[nodiscard]] bool is_new(std::int32_t item) const {
    const Matrix& sums = earlier_.signals.counts.sums;
    return item >= sums.rows() || sums.row(item)[ItemCounts::kUsers] == 0;
  }

  void recount_items() {
    const TimeAxis& axis = earlier_.signals.counts.axis;
    double now = axis.now;
    for (const std::int32_t user : updated_users_) {
      for (const double time : history_of(model_, user).times) {
        if (time <= axis.now + axis.span) now = std::max(now, time);  // an outlier must not zero every trend
      }
    }
    signals_.counts = earlier_.signals.counts.advanced(n_items_, now);
    std::vector<std::uint8_t> marks(n_items_);
    for (const std::int32_t user : updated_users_) {
      signals_.counts.add(history_of(before_, user), -1, marks);
      signals_.counts.add(history_of(model_, user), 1, marks);
    }
  }

  // X' D_u^-0.5 X for the pairs with a new item, from each user's latest likes.
  void count_cooccurrences() {
    for (const std::int32_t user : updated_users_) {
      run_.check_interrupt();
      const History history = history_of(model_, user);
      std::vector<std::int32_t> items;
      for (std::int64_t place = std::max<std::int64_t>(0, history.size() - kCooccurrenceWindow); place < history.size();
           ++place) {
        if (history.is_like(place)) items.push_back(history.items[place]);
      }
      sort_distinct(items);
      const auto weight = static_cast<float>(std::pow(model_.users.counts[user], -kBlendNeighbors.user_exponent));
      for (const std::int32_t item : items) {
        if (!is_new(item)) continue;
        for (const std::int32_t other : items) {
          if (other == item) continue;
          cooccurrences_[item][other] += weight;
          if (!is_new(other)) cooccurrences_[other][item] += weight;
        }
      }
    }
  }

  // A new item starts at the weighted mean of the known items that it co-occurs with.
  void initialize_new_items() {
    SequenceModel& sequence = signals_.sequence;
    for (const auto& [item, cooccurring] : cooccurrences_) {
      if (!is_new(item)) continue;
      float total = 0;
      for (const auto& [other, weight] : cooccurring) total += is_new(other) ? 0 : weight;
      if (!sequence.empty()) sequence.biases[item] = 0;
      if (total > 0) std::fill_n(factors_.items.row(item), factors_.items.stride(), 0);  // an estimate from content
      for (const auto& [other, weight] : cooccurring) {
        if (is_new(other)) continue;
        for (Matrix* rows : {&factors_.items, &sequence.inputs, &sequence.outputs}) {
          if (rows->rows() > 0) add_scaled(rows->row(item), weight / total, rows->row(other), rows->stride());
        }
        if (!sequence.empty()) sequence.biases[item] += weight / total * sequence.biases[other];
      }
    }
  }

  void add_new_neighbors() {
    const std::shared_ptr<const Csr> table = signals_.tables[kNeighborTable];
    if (!table || cooccurrences_.empty()) return;
    const auto scale = [&](std::int32_t item, double exponent) {
      return static_cast<float>(
          std::pow(std::max(1.0F, signals_.counts.sums.row(item)[ItemCounts::kUsers]), -exponent));
    };
    std::vector<TopK> rows(run_.threads());
    const auto row_of = [&](std::int32_t item, int thread) -> const std::vector<ScoredId>& {
      TopK& best = rows[thread];
      best.reset(kBlendNeighbors.n_neighbors, TopK::kPositive);
      const auto added = cooccurrences_.find(item);
      for (std::int64_t at = 0; item < table->rows && at < table->row_size(item); ++at) {
        const std::int32_t other = table->indices[table->offsets[item] + at];
        if (added != cooccurrences_.end() && added->second.count(other) > 0) continue;
        best.offer(other, table->values[table->offsets[item] + at]);
      }
      if (added == cooccurrences_.end()) return best.by_id();
      for (const auto& [other, weight] : added->second) {
        best.offer(other, weight * scale(item, kBlendNeighbors.source_exponent) *
                              scale(other, kBlendNeighbors.target_exponent));
      }
      return best.by_id();
    };
    signals_.tables[kNeighborTable] =
        std::make_shared<Csr>(collect_rows(n_items_, even_item_cuts(n_items_), run_, row_of));
  }

  BlendModel finish(const RoBiRankOptions& factor_settings, std::int64_t n_fitted) {
    return {earlier_.settings,
            std::move(signals_),
            make_scorer(factor_settings, {{std::move(factors_.users)}, {std::move(factors_.items)}}),
            earlier_.ranker,
            earlier_.measured,
            earlier_.scores,
            n_fitted,
            content_};
  }

  const BlendModel& earlier_;
  const RecommenderState& before_;
  const RecommenderState& model_;
  Run& run_;
  std::int32_t n_items_;
  Signals signals_;
  Factors factors_;
  std::shared_ptr<const ContentSignal> content_ = earlier_.content;
  std::vector<std::int32_t> updated_users_;
  std::map<std::int32_t, std::map<std::int32_t, float>> cooccurrences_;
};

}  // namespace

RecommenderState BlendScorer::update(const Update& update, Run& run) const {
  RecommenderState model = update.state(run);
  const auto size = static_cast<double>(model.timeline ? model.timeline->size() : model.n_events);
  BlendUpdate updating(blend_, update, model, run);
  model.scorer = std::make_shared<BlendScorer>(size >= kRefitGrowth * static_cast<double>(blend_.n_fitted)
                                                   ? updating.refit_signals(split_, model.history)
                                                   : updating.fold_in_users());
  return model;
}

}  // namespace parlearn::detail
