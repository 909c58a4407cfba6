#pragma once
#include <cstdint>

namespace parlearn::detail::logistic {

/// Writes a probability for each class, or its logarithm, from a row's scores. Two classes share one score.
void row_probabilities(const double* scores, std::int64_t n_classes, bool is_softmax, bool as_logarithms, double* out);

}  // namespace parlearn::detail::logistic
