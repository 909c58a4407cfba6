#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// How often each index from 0 up to `bound` occurs. There may be no other.
Buffer<std::int32_t> count_indices(Span<const std::int32_t> indices, std::int64_t bound, Run& run);

}  // namespace parlearn::detail
