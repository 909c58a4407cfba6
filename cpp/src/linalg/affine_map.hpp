#pragma once
// Applying a fitted linear model or a projection to rows. The rows are checked in the pass that scores them, and the
// coefficients are read where they lie, so one row costs one pass over the model, or for a sparse row, over its
// columns.
#include <cstdint>
#include <functional>
#include <variant>

#include "core/run.hpp"
#include "linalg/coefficients.hpp"
#include "linalg/column_table.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// Scores a row x as scales * (coef (x - center) + intercept). Any of the three vectors may be empty.
struct AffineMap {
  Coefficients coef;  ///< A row for each output.
  Span<const double> intercept{};
  Span<const double> center{};
  Span<const double> scales{};
  bool sums_in_float = false;  ///< For dense rows, which are still centred in double.
};

using ScoredRows = std::variant<FeatureMatrix, ColumnTable>;

/// Takes the scores of the rows from `first`, and may overwrite them.
template <class Real>
using TakeScores = std::function<void(std::int64_t first, MatrixView<Real> scores)>;

/// Passes the scores to `take`, a few rows at a time and from many threads. A score's bits depend neither on the other
/// rows, nor on whether dense ones are stored as columns. Throws as check_features does, perhaps after calls of `take`.
/// Returns false if some score is not finite, for which the map is to blame.
bool score_strips(const AffineMap& map, const ScoredRows& rows, Run& run, const TakeScores<double>& take);

/// The same, into a matrix of rows x outputs.
template <class Real>
bool write_scores(const AffineMap& map, const ScoredRows& rows, MatrixView<Real> out, Run& run);

}  // namespace parlearn::detail
