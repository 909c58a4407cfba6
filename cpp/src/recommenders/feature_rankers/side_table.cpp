#include "recommenders/feature_rankers/side_table.hpp"

#include <stdexcept>
#include <utility>

#include "core/feature_rows.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/id_translation.hpp"

namespace parlearn::detail {
namespace {

bool holds_text(const IdMap& ids) { return ids.size() > 0 && ids.is_text(); }

std::string show(const IdMap& ids, std::int32_t index) {
  if (holds_text(ids)) return "'" + std::string(ids.text(index)) + "'";
  return std::to_string(ids.size() > 0 ? ids.integer(index) : index);
}

}  // namespace

void check_row_ids(const FeatureTable& table, const std::string& name) {
  if (table.ids.size() > 0) check_same_length(table.features.rows(), table.ids.size(), "the rows and ids of " + name);
}

SideTable::SideTable(const std::optional<FeatureTable>& given, const IdMap& event_ids, std::int32_t n_indices,
                     std::string noun, Run& run)
    : noun_(std::move(noun)), ids_(given ? given->ids : event_ids) {
  if (given) {
    features_ = given->features;
    check_features(features_, name(), run);
    check_row_ids(*given, name());
  } else {
    const std::int64_t size = ids_.size() > 0 ? ids_.size() : n_indices;
    require_memory(8 * static_cast<double>(size), "a feature for each " + noun_);
    indices_ = all_ids(size + 1);
    ones_.assign(size, 1);
    features_ = SparseView{size, size, indices_, indices_, ones_};
  }
  if (ids_.size() == 0) ids_ = IdMap::range(static_cast<std::int32_t>(features_.rows()));
}

Buffer<std::int32_t> SideTable::rows_of(Span<const std::int32_t> indices, const IdMap& event_ids,
                                        std::int32_t n_indices, Run& run) const {
  if (!by_id() && holds_text(event_ids) != ids_.is_text()) {
    throw std::invalid_argument("the events' " + noun_ + " ids are " + (ids_.is_text() ? "integers" : "text") +
                                ", but those of " + name() + " are " +
                                (ids_.is_text() ? "text" : "integers, or row numbers"));
  }
  const Buffer<std::int32_t> row_of = model_indices(event_ids, n_indices, ids_, "the " + noun_, run);
  Buffer<std::int32_t> rows(indices.size());
  for (std::int64_t event = 0; event < indices.size(); ++event) {
    rows[event] = row_of[indices[event]];
    if (rows[event] == kUnknown && !by_id()) {
      throw std::invalid_argument("the " + noun_ + " " + show(event_ids, indices[event]) + " has no row in " + name());
    }
  }
  return rows;
}

}  // namespace parlearn::detail
