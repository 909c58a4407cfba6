#pragma once
#include <cstdint>

#include "core/dense.hpp"
#include "core/run.hpp"

namespace parlearn::detail {

/// Scales a row to length 1, so that dot products are cosines. A zero row stays zero. `direction` may be the row.
void write_unit_row(const Matrix& factors, std::int64_t row, float* direction);

/// The direction of every row.
Matrix unit_rows(const Matrix& factors, Run& run);

}  // namespace parlearn::detail
