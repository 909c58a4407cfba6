#include "recommenders/base/argument_checks.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace parlearn::detail {

void check_indices(Span<const std::int32_t> indices, const IdMap& ids, std::string_view name) {
  const std::int64_t rows = ids.size();
  for (std::int64_t place = 0; place < indices.size(); ++place) {
    if (indices[place] >= kUnknown && indices[place] < rows) continue;
    throw std::invalid_argument(std::string(name) + "[" + std::to_string(place) + "] is the index " +
                                std::to_string(indices[place]) + ", outside 0 to " + std::to_string(rows - 1));
  }
}

void check_offsets(Span<const std::int64_t> offsets, std::int64_t size, std::string_view whose) {
  if (offsets.empty() || offsets[0] != 0 || offsets[offsets.size() - 1] != size ||
      !std::is_sorted(offsets.begin(), offsets.end())) {
    throw std::invalid_argument(std::string(whose) +
                                " offsets must start at 0, never fall, and end at the number of items");
  }
}

void check_users_can_be_scored(const RecommenderState& model, Span<const std::int32_t> users) {
  if (model.shard) model.shard->require_factors(users);
  if (model.events || model.scorer->event_use() != EventUse::kRequired) return;
  if (std::all_of(users.begin(), users.end(), [](std::int32_t user) { return user == kUnknown; })) return;
  throw std::invalid_argument(
      "this model scores a user by the user's history, but it was saved without the training events; pass the "
      "history to recommend_for");
}

void check_list_length(std::int64_t length, std::string_view name) {
  if (length < 1) throw std::invalid_argument(std::string(name) + " must be at least 1, got " + std::to_string(length));
}

void check_same_length(std::int64_t first, std::int64_t second, std::string_view names) {
  if (first == second) return;
  throw std::invalid_argument(std::string(names) + " differ in length: " + std::to_string(first) + " and " +
                              std::to_string(second));
}

}  // namespace parlearn::detail
