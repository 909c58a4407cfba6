#include "recommenders/base/list_filter.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/model_catalog.hpp"

namespace parlearn {
namespace detail {
namespace {

const std::shared_ptr<const FilterState>& checked_filter(const Recommender& model, const PreparedFilter& filter) {
  const std::shared_ptr<const FilterState>& state = RecommenderAccess::state(filter);
  if (&RecommenderAccess::state(state->model) != &RecommenderAccess::state(model) ||
      RecommenderAccess::catalog(state->model) != RecommenderAccess::catalog(model)) {
    throw std::invalid_argument("the filter was prepared for another model; call item_filter on this one");
  }
  return state;
}

// 1 for each item that passes `among`, `filter` and `where`. The caller applies `exclude`.
std::vector<std::uint8_t> passing_items(const Recommender& model, const FilterOptions& options, Run& run) {
  std::vector<std::uint8_t> passes(model.item_ids().size(), options.among ? 0 : 1);
  if (options.among) {
    check_indices(*options.among, model.item_ids(), "among");
    for (const std::int32_t item : *options.among) {
      if (item != kUnknown) passes[item] = 1;
    }
  }
  if (options.filter) {
    const FilterState& earlier = *checked_filter(model, *options.filter);
    std::vector<std::uint8_t> both(passes.size());
    for (const std::int32_t item : earlier.scored.items()) both[item] = passes[item];
    for (const std::int32_t item : earlier.unscored) both[item] = passes[item];
    passes = std::move(both);
  }
  for (const Condition& condition : options.where) {
    const ModelCatalog& catalog = require_catalog(model, "where");
    apply_condition(catalog.table, condition, catalog.rows, passes, run);
  }
  return passes;
}

std::shared_ptr<const FilterState> make_filter(const Recommender& model, const std::vector<std::uint8_t>& passes,
                                               ItemFilter::Role role) {
  const std::int32_t n_scored = RecommenderAccess::state(model).items.ids.size();
  std::vector<std::int32_t> scored;
  std::vector<std::int32_t> unscored;
  for (auto at = std::find(passes.begin(), passes.end(), 1); at != passes.end();
       at = std::find(at + 1, passes.end(), 1)) {
    const auto item = static_cast<std::int32_t>(at - passes.begin());
    (item < n_scored ? scored : unscored).push_back(item);
  }
  return std::make_shared<FilterState>(FilterState{model, {scored, n_scored, role}, std::move(unscored)});
}

}  // namespace

ListFilter::ListFilter(const Recommender& model, const RecommendOptions& options, Run& run)
    : n_scored_(RecommenderAccess::state(model).items.ids.size()), n_items_(model.item_ids().size()) {
  if (options.among || !options.where.empty()) {
    among_ = make_filter(model, passing_items(model, {options.among, {}, options.where, options.filter}, run),
                         options.among ? ItemFilter::Role::kShortlist : ItemFilter::Role::kRestriction);
  } else if (options.filter) {
    among_ = checked_filter(model, *options.filter);
  }
  check_indices(options.exclude, model.item_ids(), "exclude");
  if (options.exclude.empty()) return;
  const ItemFilter excluded(options.exclude, n_items_);
  excluded_.assign(excluded.items().begin(), excluded.items().end());
}

Candidates ListFilter::candidates() const {
  const auto end = std::lower_bound(excluded_.begin(), excluded_.end(), n_scored_);
  return {among_ ? &among_->scored : nullptr, {excluded_.data(), end - excluded_.begin()}};
}

std::int32_t ListFilter::unscored(std::int64_t place) const {
  const std::int32_t item = among_ ? among_->unscored[place] : static_cast<std::int32_t>(n_scored_ + place);
  return contains(excluded_, item) ? kUnknown : item;
}

}  // namespace detail

std::int64_t PreparedFilter::size() const {
  return state_->scored.items().size() + static_cast<std::int64_t>(state_->unscored.size());
}

PreparedFilter Recommender::item_filter(const FilterOptions& options, const RunContext& context) const {
  detail::Run run(context);
  std::vector<std::uint8_t> passes = detail::passing_items(*this, options, run);
  detail::check_indices(options.exclude, item_ids(), "exclude");
  for (const std::int32_t item : options.exclude) {
    if (item != kUnknown) passes[item] = 0;
  }
  return PreparedFilter(detail::make_filter(*this, passes, detail::ItemFilter::Role::kRestriction));
}

}  // namespace parlearn
