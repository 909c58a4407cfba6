#pragma once
#include <cstdint>

#include "linalg/affine_map.hpp"

namespace parlearn::detail::logistic {

/// Writes the logarithm of each class's probability, from a row's scores. Two classes share one score.
void row_log_probabilities(const double* scores, std::int64_t n_classes, bool is_softmax, double* out);

/// Writes each row's probabilities, or their logarithms, to a contiguous table. Returns what score_strips does.
template <class Real>
bool write_probabilities(const AffineMap& map, const ScoredRows& rows, bool is_softmax, bool as_logarithms, Real* out,
                         Run& run);

}  // namespace parlearn::detail::logistic
