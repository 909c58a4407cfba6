#pragma once
#include <cstddef>
#include <vector>

namespace parlearn::detail {

/// Resizes a buffer whose contents no longer matter. If it must grow, it leaves room for slightly larger uses.
inline void refit(std::vector<char>& buffer, std::size_t size) {
  if (size > buffer.capacity()) {
    buffer = std::vector<char>();
    buffer.reserve(size + (size / 4));
  }
  buffer.resize(size);
}

}  // namespace parlearn::detail
