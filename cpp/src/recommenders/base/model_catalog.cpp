#include "recommenders/base/model_catalog.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/id_translation.hpp"
#include "support/message.hpp"

namespace parlearn {
namespace detail {

ModelCatalog::ModelCatalog(Catalog given, const IdMap& scored, Run& run) : table(std::move(given)) {
  Buffer<std::int32_t> items = model_indices(table.ids(), table.ids().size(), scored, "the catalogue's", run);
  item_ids = append_unknown(table.ids(), scored, items);
  rows.assign(item_ids.size(), kUnknown);
  for (std::int32_t row = 0; row < items.size(); ++row) rows[items[row]] = row;
}

const ModelCatalog& require_catalog(const Recommender& model, const char* argument) {
  if (const ModelCatalog* catalog = RecommenderAccess::catalog(model)) return *catalog;
  throw OptionError(option(argument) + " needs a catalogue, and the model has none; give it one with with_catalog");
}

Recommender attach_catalog(const Recommender& model, const Catalog& catalog, Run& run) {
  return RecommenderAccess::with(
      model, std::make_shared<ModelCatalog>(catalog, RecommenderAccess::state(model).items.ids, run));
}

Recommender keep_catalog(const Recommender& model, const Recommender& earlier, Run& run) {
  return earlier.catalog() != nullptr ? attach_catalog(model, *earlier.catalog(), run) : model;
}

std::vector<std::int32_t> scored_items(const Recommender& model, Span<const std::int32_t> items, const char* name) {
  check_indices(items, model.item_ids(), name);
  const std::int32_t n_scored = RecommenderAccess::state(model).items.ids.size();
  std::vector<std::int32_t> scored(items.begin(), items.end());
  std::replace_if(scored.begin(), scored.end(), [&](std::int32_t item) { return item >= n_scored; }, kUnknown);
  return scored;
}

}  // namespace detail

const Catalog* Recommender::catalog() const { return catalog_ ? &catalog_->table : nullptr; }

Recommender Recommender::with_catalog(const Catalog& catalog, const std::optional<FeatureMatrix>& features,
                                      const RunContext& context) const {
  detail::Run run(context);
  if (features) detail::check_same_length(features->rows(), catalog.ids().size(), "the features and the catalogue");
  Recommender copy = detail::attach_catalog(*this, catalog, run);
  const detail::CatalogItems items{copy.catalog_->item_ids, copy.catalog_->rows, features ? &*features : nullptr};
  if (auto grown = state_->scorer->with_items(*state_, items, run)) copy.state_ = std::move(grown);
  return copy;
}

}  // namespace parlearn
