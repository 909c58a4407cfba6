// The smallest scorer. All that it learns is the trend, which every recommender holds for its cold users.
#include "recommenders/popularity/fit.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "container/settings_codec.hpp"
#include "core/pass_log.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/popularity.hpp"
#include "recommenders/base/trend.hpp"
#include "recommenders/base/update.hpp"
#include "support/message.hpp"

namespace parlearn {
namespace detail {
namespace {

RecommenderState fit_trend(RecommenderState&& model, const PopularityOptions& resolved, Run& run);

class PopularityScorer final : public Scorer {
 public:
  explicit PopularityScorer(const PopularityOptions& resolved) : settings_(resolved) {}

  [[nodiscard]] const ScorerKind& kind() const override { return kPopularityKind; }
  [[nodiscard]] std::any settings() const override { return settings_; }
  [[nodiscard]] EventUse event_use() const override { return EventUse::kNone; }

  void select(const RecommenderState& model, const ListRequest& request, Run& run) const override {
    select_popular(model, request, run);
  }
  void score(const RecommenderState& model, const PairRequest& request, Span<double> scores, Run& run) const override {
    score_popular(model, request.items, scores.data(), run);
  }
  [[nodiscard]] double lowest_score(const RecommenderState& /*model*/, Run& /*run*/) const override { return 0; }
  void explain(const RecommenderState& /*model*/, const PairRequest& /*request*/, Span<Explanation> explanations,
               Run& /*run*/) const override {
    std::fill(explanations.begin(), explanations.end(), Explanation{Reason::kTrending});
  }

  [[nodiscard]] RecommenderState update(const Update& update, Run& run) const override {
    RecommenderState model = update.state(run);
    if (!update.is_small()) return fit_trend(std::move(model), settings_, run);
    model.scorer = std::make_shared<PopularityScorer>(settings_);
    return model;
  }
  void write(const RecommenderState& /*model*/, ContainerWriter& file, const WriteOptions& options) const override {
    add_options(file, options.prefix, settings_);
  }
  static std::shared_ptr<Scorer> read(const ContainerReader& file, const std::string& prefix,
                                      const RecommenderState& /*model*/) {
    return std::make_shared<PopularityScorer>(read_settled<PopularityOptions>(file, prefix));
  }

 private:
  PopularityOptions settings_;
};

RecommenderState fit_trend(RecommenderState&& model, const PopularityOptions& resolved, Run& run) {
  model.trend = make_trend(model, resolved.half_life, run);
  model.scorer = std::make_shared<PopularityScorer>(resolved);
  log_pass({"fit", 1, 1, 0, 0, std::nullopt}, model.history, run);
  return std::move(model);
}

}  // namespace

const ScorerKind kPopularityKind{RecommenderKind::kPopularity, OptionFields<PopularityOptions>::kKind,
                                 &PopularityScorer::read};

void OptionFields<PopularityOptions>::check_resolved(const PopularityOptions& options) {
  if (options.half_life.is_auto())
    throw std::invalid_argument("half_life is 'auto', and not the value that the fit chose");
}

RecommenderState fit_recommender(const Interactions& data, const PopularityOptions& options, const FitExtras& extras,
                                 Run& run) {
  if (extras.validation) {
    throw OptionError("Popularity takes no " + option("validation") +
                      ": it chooses its half-life on the end of the training data");
  }
  RecommenderState model = checked_ranking_state(data, run);
  PopularityOptions resolved = options;
  if (options.half_life.is_auto()) resolved.half_life = choose_half_life(model, run, &model.history);
  return fit_trend(std::move(model), resolved, run);
}

}  // namespace detail

Recommender fit_popularity(const Interactions& data, const PopularityOptions& options, const RunContext& context) {
  detail::Run run(context);
  return detail::finish_fit(detail::fit_recommender(data, options, {}, run), run);
}

PopularityOptions popularity_settings(const Recommender& model) {
  return detail::settings_of<PopularityOptions>(model);
}

}  // namespace parlearn
