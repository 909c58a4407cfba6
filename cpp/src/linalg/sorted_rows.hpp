#pragma once

#include "core/memory.hpp"
#include "core/run.hpp"
#include "core/sparse_rows.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// A checked square matrix's diagonal, and its other nonzero entries in rows whose columns ascend.
struct SortedRows : SparseRows<double> {
  SortedRows(const FeatureMatrix& matrix, Run& run);

  Buffer<double> diagonal;
};

}  // namespace parlearn::detail
