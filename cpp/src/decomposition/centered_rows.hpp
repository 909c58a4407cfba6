#pragma once
#include "core/memory.hpp"
#include "linalg/data_matrix.hpp"

namespace parlearn::detail {

/// The rows less their means. A sparse product takes the means off afterwards, which cancels if one dwarfs the data's
/// spread. Only then are the values copied to `storage`, with such columns centred already.
DataMatrix centered_rows(const DataMatrix& matrix, const ColumnMoments& moments, Buffer<double>& storage, Run& run);

}  // namespace parlearn::detail
