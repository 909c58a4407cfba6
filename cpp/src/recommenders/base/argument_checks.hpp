#pragma once
// Each check throws std::invalid_argument, naming the argument.
#include <cstdint>
#include <string_view>

#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Every index must be that of an id, or kUnknown.
void check_indices(Span<const std::int32_t> indices, const IdMap& ids, std::string_view name);

/// The offsets of some lists must start at 0, never fall, and end at `size`.
void check_offsets(Span<const std::int64_t> offsets, std::int64_t size, std::string_view whose);

/// These known users' rows must be on this rank, with their events if the scorer needs those.
void check_users_can_be_scored(const RecommenderState& model, Span<const std::int32_t> users);

void check_list_length(std::int64_t length, std::string_view name);

void check_same_length(std::int64_t first, std::int64_t second, std::string_view names);

}  // namespace parlearn::detail
