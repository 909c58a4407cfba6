#pragma once
#include <cstdint>
#include <vector>

#include "parlearn/views.hpp"

namespace parlearn::detail {

struct DistinctRows {
  std::vector<std::int32_t> codes;   ///< For each row, its number among the distinct rows.
  std::vector<std::int64_t> firsts;  ///< For each distinct row, where it first occurs.
};

/// Numbers the distinct rows of a matrix in order of first appearance. Readers encode fixed-width text with it.
DistinctRows distinct_rows(MatrixView<const std::uint64_t> words);

}  // namespace parlearn::detail
