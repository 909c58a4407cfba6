#include <algorithm>
#include <utility>

#include "container/settings_codec.hpp"
#include "recommenders/base/update.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/bayesian_mf/fit.hpp"
#include "recommenders/bayesian_mf/fold_in.hpp"
#include "recommenders/factor_models/factor_codec.hpp"
#include "recommenders/factor_models/row_update.hpp"

namespace parlearn::detail {
namespace {

// offset + the biases of whichever of the two are trained
double with_biases(const RecommenderState& model, double offset, std::int32_t user, Span<const float> user_biases,
                   std::int32_t item, Span<const float> item_biases) {
  return offset + (is_trained(model.users, user) ? user_biases[user] : 0.0) +
         (is_trained(model.items, item) ? item_biases[item] : 0.0);
}

class BayesianScorer final : public FactorScorer, public RatingPredictor {
 public:
  BayesianScorer(const BayesianMfOptions& resolved, FactorModel&& learned, FoldInPrior&& prior)
      : FactorScorer(std::move(learned)), settings_(resolved), prior_(std::move(prior)) {}

  [[nodiscard]] const ScorerKind& kind() const override { return kBayesianMfKind; }
  [[nodiscard]] std::any settings() const override { return settings_; }
  [[nodiscard]] const RatingPredictor* ratings() const override { return this; }

  [[nodiscard]] double rating(const RecommenderState& model, std::int32_t user, std::int32_t item) const override {
    const FactorSide& users = learned().users;
    const FactorSide& items = learned().items;
    double rating = with_biases(model, model.global_bias, user, users.biases, item, items.biases);
    if (is_trained(model.users, user) && is_trained(model.items, item)) {
      rating += wide_dot(users.factors.row(user), items.factors.row(item), items.factors.cols());
    }
    return std::clamp(rating, model.lowest, model.highest);
  }

  [[nodiscard]] double baseline(const RecommenderState& model, std::int32_t user, std::int32_t item) const override {
    const double rating =
        with_biases(model, model.mean, user, learned().users.baseline_biases, item, learned().items.baseline_biases);
    return std::clamp(rating, model.lowest, model.highest);
  }

  [[nodiscard]] FoldedUser fold_in(const RecommenderState& model, const UserQuery& query, Run& /*run*/) const override {
    return posterior_user(prior_, learned().items, model.items, query.events);
  }

  // The model is a mean and no state of the chain, so all but a small update samples afresh.
  [[nodiscard]] RecommenderState update(const Update& update, Run& run) const override {
    if (!update.is_small()) return fit_recommender(update.all(), settings_, {}, run);
    const auto with_factors = [&](FactorModel&& larger) {
      FoldInPrior prior = with_more_items(prior_, larger.items.factors.rows());
      return make_scorer(settings_, std::move(larger), std::move(prior));
    };
    return update_rows(update, learned(), with_factors, run);
  }

  void write(const RecommenderState& /*model*/, ContainerWriter& file, const WriteOptions& options) const override {
    add_options(file, options.prefix, settings_);
    add_factor_model(file, learned(), true, options);
    add_fold_in_prior(file, options.prefix, prior_);
  }

  static std::shared_ptr<Scorer> read(const ContainerReader& file, const std::string& prefix,
                                      const RecommenderState& model) {
    const auto saved = read_settled<BayesianMfOptions>(file, prefix);
    FactorModel learned = read_factor_model(file, prefix, model, saved.n_factors);
    FoldInPrior prior = read_fold_in_prior(file, prefix, learned.items.factors, saved.implicit);
    return make_scorer(saved, std::move(learned), std::move(prior));
  }

 private:
  BayesianMfOptions settings_;
  FoldInPrior prior_;
};

}  // namespace

const ScorerKind kBayesianMfKind{RecommenderKind::kBayesianMf, OptionFields<BayesianMfOptions>::kKind,
                                 &BayesianScorer::read, true};

std::shared_ptr<Scorer> make_scorer(const BayesianMfOptions& resolved, FactorModel&& learned, FoldInPrior&& prior) {
  return std::make_shared<BayesianScorer>(resolved, std::move(learned), std::move(prior));
}

}  // namespace parlearn::detail
