#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// The `ids` by falling key, equal keys staying in order. `keys[i]` belongs to `ids[i]`.
std::vector<std::int32_t> descending_order(Span<const std::int32_t> ids, Span<const std::uint32_t> keys, Run& run);

/// A key that orders as the floats do.
std::uint32_t ordered_bits(float value);

/// The ids 0 to count - 1.
std::vector<std::int32_t> all_ids(std::int64_t count);

}  // namespace parlearn::detail
