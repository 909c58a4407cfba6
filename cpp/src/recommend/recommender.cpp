#include "parlearn/recommender.hpp"

#include <utility>

#include "core/ranks.hpp"
#include "recommend/likes.hpp"
#include "recommend/state.hpp"

namespace parlearn {

Recommender detail::RecommenderAccess::publish(RecommenderState&& state) {
  Ranks alone(nullptr);
  if (!predicts_ratings(state.settings) && !state.share) describe_likes(state, alone);
  return Recommender(std::make_shared<RecommenderState>(std::move(state)));
}

detail::RecommenderState detail::RecommenderAccess::reclaim(Recommender&& model) {
  const auto state = std::const_pointer_cast<RecommenderState>(std::move(model).state_);
  return std::move(*state);
}

Recommender::Recommender(std::shared_ptr<const detail::RecommenderState> state) : state_(std::move(state)) {}

// ModelSettings lists the kinds in the same order.
RecommenderKind Recommender::kind() const { return static_cast<RecommenderKind>(state_->settings.index()); }
const IdMap& Recommender::user_ids() const { return state_->users.ids; }
const IdMap& Recommender::item_ids() const { return state_->items.ids; }
MatrixView<const float> Recommender::user_factors() const { return state_->users.factors.view(); }
MatrixView<const float> Recommender::item_factors() const { return state_->items.factors.view(); }
Span<const float> Recommender::user_biases() const { return state_->users.biases; }
Span<const float> Recommender::item_biases() const { return state_->items.biases; }
double Recommender::global_bias() const { return state_->global_bias; }
std::int64_t Recommender::n_events() const { return state_->n_events; }
bool Recommender::has_events() const { return state_->events.has_value(); }
const std::vector<Progress>& Recommender::history() const { return state_->history; }

}  // namespace parlearn
