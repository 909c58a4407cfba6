#pragma once
// A catalogue, matched with a model's items. Those of its items that the scorer lacks are "unscored": they follow the
// state's items in Recommender::item_ids(), never reach the scorer, and come last in lists.
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "parlearn/catalog.hpp"
#include "recommenders/base/catalog_cells.hpp"
#include "recommenders/base/state.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {

struct ModelCatalog {
  /// Throws std::invalid_argument if the catalogue's ids are of another type than the model's.
  ModelCatalog(Catalog given, const IdMap& scored, Run& run);

  /// By item.
  [[nodiscard]] const ValueGroups& groups(const CatalogColumn& column) const {
    return groups_by_column.get(&column, [&] { return ValueGroups(column, rows); });
  }

  Catalog table;
  IdMap item_ids;                  ///< The model's, then the new ones in the order of their rows.
  std::vector<std::int32_t> rows;  ///< Of each item; kUnknown if the catalogue lacks it.

  LazyMap groups_by_column;
  // With zeros for the unscored items.
  Lazy<Matrix> item_factors;
  Lazy<std::vector<float>> item_biases;
};

/// Throws std::invalid_argument, saying that `argument` needs one, if the model has no catalogue.
const ModelCatalog& require_catalog(const Recommender& model, const char* argument);

/// The model with the catalogue of `earlier`, if that has one. Scorer::with_items is not called.
Recommender keep_catalog(const Recommender& model, const Recommender& earlier, Run& run);
/// The same for a catalogue from a file.
Recommender attach_catalog(const Recommender& model, const Catalog& catalog, Run& run);

/// Checks indices of the model's items, and gives them with kUnknown in place of the unscored ones.
std::vector<std::int32_t> scored_items(const Recommender& model, Span<const std::int32_t> items, const char* name);

}  // namespace parlearn::detail
