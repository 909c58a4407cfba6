#pragma once
// The beta-divergences other than the squared error.
#include <algorithm>
#include <functional>
#include <type_traits>

#include "decomposition/nmf/factors.hpp"
#include "decomposition/nmf/prior.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/hals_api.hpp"

namespace parlearn::detail::nmf {

template <class Real>
const kernels::DivergenceKernels<Real>& divergence_kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return kernels::active().hals->float_divergence;
  } else {
    return kernels::active().hals->double_divergence;
  }
}

/// The power of the multiplier under which an update cannot raise the objective (Fevotte and Idier, 2011).
inline double update_exponent(double beta) { return 1 / std::max({1.0, beta - 1, 1 - beta}); }

struct DivergenceProblem {
  const FeatureMatrix& matrix;  ///< Checked, with its NaN.
  const Totals& totals;
  double beta;
  std::array<Penalty, 2> penalties;
};

/// Multiplicative updates with extrapolation, which never raise the objective. `on_iteration` is given a bound on
/// it. Returns false if `max_iter` ended them.
bool descend_divergence(const DivergenceProblem& problem, Factors<double>& factors, int max_iter, double tol,
                        const std::function<void(double)>& on_iteration, Run& run);

struct DivergenceProjection {
  DenseMatrix<double> w;
  double divergence;  ///< Over the observed entries.
};

/// The best W for these components, H': a local minimum, unless beta is from 1 to 2. A row's answer does not depend on
/// the other rows. Rows with NaN take the prior, if there is one.
DivergenceProjection project_divergence(const FeatureMatrix& checked, double beta,
                                        const DenseMatrix<double>& components, Penalty penalty, const Prior* prior,
                                        Run& run);

}  // namespace parlearn::detail::nmf
