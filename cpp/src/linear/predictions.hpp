#pragma once
// What linear models predict from their scores.
#include <cstdint>

#include "linalg/affine_map.hpp"
#include "parlearn/linear_model.hpp"

namespace parlearn::detail {

inline AffineMap map_of(const LinearModel& model) {
  return {{model.n_outputs(), model.n_features(), model.coef().data()}, model.intercept()};
}

/// Writes the place of each row's best class; of equals, the first. Two classes share one score, which is positive for
/// the second. Returns what score_strips does.
bool write_best_classes(const AffineMap& map, const ScoredRows& rows, std::int64_t* places, Run& run);

}  // namespace parlearn::detail
