#include "recommenders/robirank/fit.hpp"

#include <optional>
#include <utility>

#include "core/pass_log.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/implicit_feedback/implicit_fit.hpp"
#include "recommenders/robirank/search.hpp"
#include "recommenders/robirank/settings.hpp"
#include "recommenders/robirank/trainer.hpp"

namespace parlearn {
namespace detail {
namespace {

class RoBiRank final : public ImplicitMethod {
 public:
  RoBiRank(const RoBiRankOptions& options, const Run& run)
      : options_(options), threads_(run.threads()), ranks_(run.ranks().size()) {
    check_options(options);
  }

  [[nodiscard]] ModelSettings settings() const override { return options_; }
  [[nodiscard]] std::shared_ptr<Scorer> scorer(FactorModel&& learned) const override {
    return make_scorer(options_, std::move(learned));
  }
  void adopt(const ModelSettings& settings) override { options_ = std::get<RoBiRankOptions>(settings); }

  [[nodiscard]] const HalfLife& half_life() const override { return options_.half_life; }
  [[nodiscard]] std::optional<double>& popularity_weight() override { return options_.popularity_weight; }
  [[nodiscard]] bool searches() const override { return !options_.regularization; }
  [[nodiscard]] bool needs_validation() const override { return searches() || stops_early(options_); }

  [[nodiscard]] double bytes(double n_users, double n_items, double n_events) const override {
    const double in_transit = ranks_ > 1 ? 3 * n_items / ranks_ : 0;  // leaving, arriving, and in spare message buffers
    const double model = 4 * (n_users + n_items + in_transit) * (static_cast<double>(options_.n_factors) + kRowPadding);
    return model + RoBiRankTrainer::bytes(n_users + n_items, n_events, options_.n_factors, threads_);
  }

  Factors resolve_settings(const ImplicitTask& task) override { return resolve_options(options_, task); }

  [[nodiscard]] Factors cold_start(const ImplicitTask& task) const override {
    return robirank_start(task.events, options_, task.run);
  }

  void train(const ImplicitTask& task, const WarmRows& warm, Factors& factors) const override {
    RoBiRankTrainer trainer(task.events, options_, task.run, task.recency);
    trainer.start(options_, warm, factors);
    const int passes = options_.max_iter.value();
    RunProgress& run = task.begin_run(options_, factors, trainer.tables());
    trainer.skip(run.passes);
    while (run.passes < passes) {
      const int done = run.passes++;
      Progress progress{"fit", done + 1, passes, 0, trainer.pass(), std::nullopt};
      if (task.validation != nullptr || done + 1 == passes) trainer.share_items();
      if (task.validation != nullptr) progress.validation = task.ndcg(factors);
      log_pass(progress, task.history, task.run);
      task.checkpoints.save_if_due([&] { trainer.share_items(); });
    }
  }

 private:
  RoBiRankOptions options_;
  int threads_;
  int ranks_;
};

}  // namespace

RecommenderState fit_factor_model(const Interactions& data, const RoBiRankOptions& options, const FitExtras& extras,
                                  OpenCheckpoints open_checkpoints, Run& run) {
  RoBiRank method(options, run);
  return fit_implicit(data, method, extras, open_checkpoints, run);
}

}  // namespace detail

RoBiRankOptions robirank_settings(const Recommender& model) { return detail::settings_of<RoBiRankOptions>(model); }

}  // namespace parlearn
