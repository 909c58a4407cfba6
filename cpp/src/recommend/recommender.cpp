#include "parlearn/recommender.hpp"

#include <utility>

#include "recommend/state.hpp"

namespace parlearn {

Recommender detail::RecommenderAccess::publish(RecommenderState&& state) {
  return Recommender(std::make_shared<RecommenderState>(std::move(state)));
}

Recommender::Recommender(std::shared_ptr<const detail::RecommenderState> state) : state_(std::move(state)) {}

RecommenderKind Recommender::kind() const { return state_->scorer->kind().id; }
const IdMap& Recommender::user_ids() const { return state_->users.ids; }
const IdMap& Recommender::item_ids() const { return state_->items.ids; }
MatrixView<const float> Recommender::user_factors() const { return state_->scorer->factors().users; }
MatrixView<const float> Recommender::item_factors() const { return state_->scorer->factors().items; }
Span<const float> Recommender::user_biases() const { return state_->scorer->factors().user_biases; }
Span<const float> Recommender::item_biases() const { return state_->scorer->factors().item_biases; }
double Recommender::global_bias() const { return state_->global_bias; }
std::int64_t Recommender::n_events() const { return state_->n_events; }
bool Recommender::has_events() const { return state_->events.has_value(); }
const std::vector<Progress>& Recommender::history() const { return state_->history; }

}  // namespace parlearn
