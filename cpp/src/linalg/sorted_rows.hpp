#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// A checked square matrix's diagonal, and its other nonzero entries in rows whose columns ascend.
struct SortedRows {
  SortedRows(const FeatureMatrix& matrix, Run& run);

  Buffer<double> diagonal;
  Buffer<std::int64_t> offsets;
  Buffer<std::int32_t> indices;
  Buffer<double> values;
};

}  // namespace parlearn::detail
