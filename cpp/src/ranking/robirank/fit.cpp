#include <stdexcept>

#include "ranking/robirank/fields.hpp"
#include "recommend/fold_in.hpp"

namespace parlearn {

void detail::OptionFields<RoBiRankOptions>::check_settled(const Options&) {}

detail::FoldedUser detail::fold_in(const RecommenderState&, const RoBiRankOptions&, UserHistory, Run&) {
  throw std::logic_error("not implemented");
}

Recommender fit_robirank(const Interactions&, const RoBiRankOptions&, const RunContext&, const FitExtras&) {
  throw std::logic_error("not implemented");
}

RoBiRankOptions robirank_settings(const Recommender& model) { return detail::settings_of<RoBiRankOptions>(model); }

}  // namespace parlearn
