#pragma once
// 8-bit sketches, whose integer product gives an upper bound on a dot product.
//
// A vector is scale * (codes + residual), with integer codes. In every chunk the codes' length is at most R, so for
// two vectors with residuals of length d and e there, Cauchy-Schwarz bounds the chunk's product by
//   scale * scale' * (codes . codes' + d (R + d / 2) + e (R + e / 2)).
// Each vector's own term is its slack. R is as large as lets the product and one slack fit 16 signed bits.
#include <cstdint>

#include "kernels/select_api.hpp"

namespace parlearn::detail {

/// Over twice the relative error of a float sum of rank + 1 products, in any order (Higham, 2002, section 3.1).
/// The excess covers the rounding of the bounds themselves.
double rounding_margin(std::int64_t rank);

/// The rows of kernels::Panels::sketches that a panel takes.
std::int64_t sketch_rows(std::int64_t rank);

/// Writes a candidate's column of kernels::Panels::sketches, and returns its scale.
float sketch_candidate(const float* vector, std::int64_t rank, std::uint16_t* column);

/// Sets the query's codes, scale and slack from its vector. `codes` has room for (rank + 1) / 2.
void sketch_query(kernels::SelectQuery& query, std::int64_t rank, std::uint32_t* codes);

}  // namespace parlearn::detail
