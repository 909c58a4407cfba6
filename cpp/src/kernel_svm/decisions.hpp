#pragma once
// The decision values of a fitted model.
#include <vector>

#include "kernel_svm/state.hpp"
#include "linalg/affine_map.hpp"

namespace parlearn::detail::kernel_svm {

/// Checks the features, and passes their decision values to `take`, a few rows at a time and from many threads.
/// A value's bits do not depend on the other rows.
void compute_decisions(const KernelSVMState& state, const FeatureMatrix& features, Run& run,
                       const TakeScores<double>& take);

/// The weights w of the linear kernel, a row for each problem.
MatrixView<const double> linear_coef(const KernelSVMState& state, Run& run);

/// w . centre for each problem of the linear kernel, which is what centring adds to its intercept.
std::vector<double> center_projections(const KernelSVMState& state, const RowLayout& layout, Run& run);

/// Refuses a sparse matrix, as a precomputed kernel must be dense.
void require_dense_kernel(const FeatureMatrix& kernel);

}  // namespace parlearn::detail::kernel_svm
