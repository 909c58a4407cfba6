#pragma once
#include <cstdint>

namespace parlearn::detail {

/// Asks for the cache lines of a row that will soon be used.
inline void prefetch_bytes(const void* first, std::int64_t bytes) {
  constexpr std::int64_t kLineBytes = 64;
  for (std::int64_t byte = 0; byte < bytes; byte += kLineBytes)
    __builtin_prefetch(static_cast<const char*>(first) + byte);
}

}  // namespace parlearn::detail
