#include "recommenders/implicit_als/fit.hpp"

#include <optional>
#include <utility>

#include "core/pass_log.hpp"
#include "recommenders/implicit_als/initialization.hpp"
#include "recommenders/implicit_als/search.hpp"
#include "recommenders/implicit_als/settings.hpp"
#include "recommenders/implicit_als/trainer.hpp"
#include "recommenders/implicit_feedback/implicit_fit.hpp"

namespace parlearn {
namespace detail {
namespace {

class ImplicitAls final : public ImplicitMethod {
 public:
  ImplicitAls(const ImplicitAlsOptions& options, int threads)
      : options_(options), method_(check_options(options)), threads_(threads) {
    options_.solver = name_of(method_);
  }

  [[nodiscard]] ModelSettings settings() const override { return options_; }
  [[nodiscard]] std::shared_ptr<Scorer> scorer(FactorModel&& learned) const override {
    return make_scorer(options_, std::move(learned));
  }
  void adopt(const ModelSettings& settings) override { options_ = std::get<ImplicitAlsOptions>(settings); }

  [[nodiscard]] const HalfLife& half_life() const override { return options_.half_life; }
  [[nodiscard]] std::optional<double>& popularity_weight() override { return options_.popularity_weight; }
  [[nodiscard]] bool searches() const override { return !options_.regularization; }
  [[nodiscard]] bool needs_validation() const override { return searches() || stops_early(options_); }

  [[nodiscard]] double bytes(double n_users, double n_items, double n_events) const override {
    const double model = 4 * (n_users + n_items) * (static_cast<double>(options_.n_factors) + kRowPadding);
    return ((needs_validation() ? 3 : 1) * model) +
           AlsTrainer::bytes(n_users + n_items, n_events, options_.n_factors, method_, threads_);
  }

  Factors resolve_settings(const ImplicitTask& task) override { return resolve_options(options_, task); }

  [[nodiscard]] Factors cold_start(const ImplicitTask& task) const override {
    return random_start(task.events, options_, task.run);
  }

  void train(const ImplicitTask& task, const WarmRows& warm, Factors& factors) const override {
    AlsTrainer trainer(task.events, task.recency, options_, task.run);
    trainer.set_objective(objective_of(options_));
    trainer.start(factors, warm);
    const int passes = options_.max_iter.value_or(kDefaultAlsPasses);
    for (RunProgress& run = task.begin_run(options_, factors); run.passes < passes;) {
      const int done = run.passes++;
      Progress progress{"fit", done + 1, passes, 0, trainer.pass(factors, done, passes), std::nullopt};
      if (task.validation != nullptr) progress.validation = task.ndcg(factors);
      log_pass(progress, task.history, task.run);
      task.checkpoints.save_if_due({});
    }
  }

 private:
  ImplicitAlsOptions options_;
  RowMethod method_;
  int threads_;
};

}  // namespace

RecommenderState fit_factor_model(const Interactions& data, const ImplicitAlsOptions& options, const FitExtras& extras,
                                  OpenCheckpoints open_checkpoints, Run& run) {
  ImplicitAls method(options, run.threads());
  return fit_implicit(data, method, extras, open_checkpoints, run);
}

}  // namespace detail

ImplicitAlsOptions implicit_als_settings(const Recommender& model) {
  return detail::settings_of<ImplicitAlsOptions>(model);
}

}  // namespace parlearn
