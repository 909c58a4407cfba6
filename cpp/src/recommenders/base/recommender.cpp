#include "parlearn/recommender.hpp"

#include <algorithm>
#include <utility>

#include "recommenders/base/model_catalog.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn {

Recommender detail::RecommenderAccess::publish(RecommenderState&& state) {
  return Recommender(std::make_shared<RecommenderState>(std::move(state)));
}

Recommender::Recommender(std::shared_ptr<const detail::RecommenderState> state) : state_(std::move(state)) {}

RecommenderKind Recommender::kind() const { return state_->scorer->kind().id; }
const IdMap& Recommender::user_ids() const { return state_->users.ids; }
const IdMap& Recommender::item_ids() const { return catalog_ ? catalog_->item_ids : state_->items.ids; }
MatrixView<const float> Recommender::user_factors() const { return state_->scorer->factors().users; }
Span<const float> Recommender::user_biases() const { return state_->scorer->factors().user_biases; }
double Recommender::global_bias() const { return state_->global_bias; }
std::int64_t Recommender::n_events() const { return state_->n_events; }
bool Recommender::has_events() const { return state_->events.has_value(); }
const std::vector<Progress>& Recommender::history() const { return state_->history; }

MatrixView<const float> Recommender::item_factors() const {
  const MatrixView<const float> scored = state_->scorer->factors().items;
  if (scored.rows() == 0 || item_ids().size() == state_->items.ids.size()) return scored;
  const auto with_zeros = [&] {
    detail::Matrix all(item_ids().size(), scored.cols());
    for (std::int64_t item = 0; item < scored.rows(); ++item) std::copy_n(scored.row(item), all.cols(), all.row(item));
    return all;
  };
  return catalog_->item_factors.get(with_zeros).view();
}

Span<const float> Recommender::item_biases() const {
  const Span<const float> scored = state_->scorer->factors().item_biases;
  if (scored.empty() || item_ids().size() == state_->items.ids.size()) return scored;
  return catalog_->item_biases.get([&] {
    std::vector<float> all(scored.begin(), scored.end());
    all.resize(item_ids().size());
    return all;
  });
}

}  // namespace parlearn
