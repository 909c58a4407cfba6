#include "recommenders/factor_models/warm_start.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/latent_factor_scorer.hpp"

namespace parlearn::detail {

WarmStartSide warm_start_side(const Recommender& earlier, Axis axis) {
  const RecommenderState& model = RecommenderAccess::state(earlier);
  if (axis == Axis::kUsers) return {model.users, factors_of(model).users};
  return {model.items, factors_of(model).items};
}

Recommender as_warm_start(const ModelSide& users, const ModelSide& items, std::shared_ptr<Scorer> scorer) {
  RecommenderState start;
  start.users = {users.ids, copy_of(users.counts)};
  start.items = {items.ids, copy_of(items.counts)};
  start.scorer = std::move(scorer);
  return RecommenderAccess::publish(std::move(start));
}

void check_warm_start(const Recommender& earlier, const Interactions& data, const ModelSettings& settings) {
  const std::optional<UserShard>& share = RecommenderAccess::state(earlier).shard;
  if (share && !share->gathered) {
    share->refuse("warm_start", "fit on the same ranks, or save the model on all of them and load the file");
  }
  const auto* solved = dynamic_cast<const LatentFactorScorer*>(RecommenderAccess::state(earlier).scorer.get());
  if (solved == nullptr || solved->model_settings().index() != settings.index()) {
    throw std::invalid_argument("warm_start needs an earlier model of the same kind");
  }
  if (earlier.item_factors().cols() != n_factors_of(settings)) {
    throw std::invalid_argument("warm_start needs the earlier model's n_factors, " +
                                std::to_string(earlier.item_factors().cols()) + "; got " +
                                std::to_string(n_factors_of(settings)));
  }
  if (earlier.user_ids().is_text() != data.user_ids.is_text() ||
      earlier.item_ids().is_text() != data.item_ids.is_text()) {
    throw std::invalid_argument(
        "warm_start needs ids of the earlier model's types, but one has text where the other has integers");
  }
}

void for_shared_rows(const WarmStartSide& earlier, const IdMap& ids, Run& run,
                     const std::function<void(std::int32_t, std::int32_t)>& take) {
  const std::int64_t grain = rows_per_task(earlier.factors.cols());
  run.for_ranges(ids.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (auto index = static_cast<std::int32_t>(begin); index < end; ++index) {
      const std::int32_t old = ids.is_text() ? earlier.ids.find(ids.text(index)) : earlier.ids.find(ids.integer(index));
      if (old != kUnknown && earlier.counts[old] > 0) take(index, old);
    }
  });
}

}  // namespace parlearn::detail
