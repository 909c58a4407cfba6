#pragma once
#include <cstdint>

#include "linalg/dense_matrix.hpp"
#include "linalg/symmetric_operator.hpp"

namespace parlearn::detail::lanczos {

/// Where the two ends of the spectrum compete for a block, the one that converges sooner can crowd the other out.
/// This tells whether it has: is there an eigenvalue above `level` in magnitude, outside the span of the orthonormal
/// columns `found`? If one end is too far within the level to have competed, the other is taken on trust.
bool misses_larger_value(const SymmetricOperator& matrix, MatrixView<double> found, double level, std::uint64_t seed,
                         Run& run);

}  // namespace parlearn::detail::lanczos
