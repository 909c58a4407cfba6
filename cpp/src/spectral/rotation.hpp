#pragma once
// Labels from turning an embedding until each row lies near an axis. There is a cluster for each column.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "spectral/state.hpp"

namespace parlearn::detail {

/// Scales a row to length 1, unless it is all zeros.
void scale_to_unit(double* row, std::int64_t cols);

/// The axes come from the rows that column-pivoted QR picks (Damle, Minden and Ying, 2019).
std::vector<std::int32_t> label_by_pivots(const Coordinates& points, Run& run);

/// Alternates between the nearest axes and the rotation that fits them best (Yu and Shi, 2003).
std::vector<std::int32_t> label_by_rotations(Coordinates points, std::uint64_t seed, Run& run);

/// A row for each of `rows`, whose product with a vector is that row's share in it: the pseudo-inverse, transposed.
Coordinates dual_basis(const Coordinates& rows, Run& run);

/// For each point, the axis with which its product is largest.
std::vector<std::int32_t> label_by_axes(const Coordinates& points, const Coordinates& axes, Run& run);

}  // namespace parlearn::detail
