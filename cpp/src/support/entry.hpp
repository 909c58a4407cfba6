#pragma once
#include <cstdint>

namespace parlearn::detail {

/// One stored value of a sparse matrix.
struct Entry {
  std::int32_t row;
  std::int32_t col;
  float value;
};

}  // namespace parlearn::detail
