#pragma once
#include "linalg/affine_map.hpp"

namespace parlearn::detail {

/// Writes each row's coordinates along the components, summed in Real. `mean` may be empty, and `variances` is unless
/// the coordinates are to be whitened. Returns what score_strips does.
template <class Real>
bool write_coordinates(const Coefficients& components, Span<const double> mean, Span<const double> variances,
                       const ScoredRows& rows, MatrixView<Real> out, Run& run);

/// The inverse: writes the points that have these coordinates.
template <class Real>
void write_points(const Coefficients& components, Span<const double> mean, Span<const double> variances,
                  const FeatureMatrix& coordinates, MatrixView<Real> out, Run& run);

}  // namespace parlearn::detail
