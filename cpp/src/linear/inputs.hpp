#pragma once
// Checks of what a linear fit takes, beyond check_features. Each throws std::invalid_argument, naming the first bad
// place. Those that take a Run are collective, and allow for a rank with no rows.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "linear/state.hpp"
#include "parlearn/linear_model.hpp"

namespace parlearn::detail {

/// Throws MemoryLimitError unless there is room for the vectors that every solver keeps along the columns, and for
/// `n_row_vectors` along the rows.
void require_vectors(const FeatureMatrix& features, int n_row_vectors);

/// Refuses checked features that are not all 0, but whose squares would be: a solver would take them for constants.
void check_not_vanishing(const FeatureMatrix& features, Run& run);

/// The same for the squares of the targets, and of their products with the features.
void check_not_vanishing(const FeatureMatrix& features, MatrixView<const double> targets);

void check_targets(MatrixView<const double> targets, std::int64_t n_rows);

struct RowWeights {
  std::vector<double> values;  ///< Empty if every row of every rank has weight 1.
  double total = 0;            ///< Over all ranks; above 0.

  double operator[](std::int64_t row) const { return values.empty() ? 1 : values[row]; }
};

RowWeights checked_weights(RealSpan sample_weight, std::int64_t n_rows, Run& run);

struct LabeledRows {
  std::vector<std::int64_t> classes;  ///< Of all ranks, ascending; at least two.
  std::vector<std::int32_t> codes;    ///< Each row's place in `classes`.
  RowWeights sample_weights;
  std::vector<double> class_weights;  ///< For each class.
  RowWeights weights;                 ///< Each row's sample weight times its class's.

  [[nodiscard]] std::int64_t n_classes() const { return static_cast<std::int64_t>(classes.size()); }
  [[nodiscard]] std::int64_t n_outputs() const { return n_classes() == 2 ? 1 : n_classes(); }
};

LabeledRows checked_labels(Span<const std::int64_t> labels, std::int64_t n_rows, const LinearClassifierExtras& extras,
                           Run& run);

/// Copies coefficients of the state's shape into it.
void set_coefficients(LinearState& state, MatrixView<const double> coef, Span<const double> intercept);

/// A state with the extras' coefficients and intercepts, or zeros where there are none.
LinearState starting_state(std::int64_t n_outputs, std::int64_t n_features, const LinearExtras& extras, Run& run);

}  // namespace parlearn::detail
