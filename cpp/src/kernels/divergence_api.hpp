#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// The beta-divergence d(x | y) of entries x from estimates y. Its slope in y is positive - negative.
/// An entry that is NaN has 0 for all three. The arrays are whole cache lines.
template <class Real>
struct DivergenceTerms {
  double beta;
  Real offset;  ///< Above 0, and added to each estimate.
  std::int64_t count;
  const Real* entries;
  const Real* estimates;
  Real* negative;  ///< x y^(beta - 2). It may be `estimates`.
  Real* positive;  ///< y^(beta - 1).
  bool sums_loss;
};

/// Some rows of a matrix whose rows are whole cache lines, padded with zeros.
template <class Real>
struct IndexedRows {
  const Real* matrix;
  std::int64_t stride;
  const std::int32_t* indices;
  std::int64_t count;
};

/// What the multiplicative updates of one factor share.
template <class Real>
struct MultiplicativeRule {
  std::int64_t stride;
  const Real* floors;  ///< The least value of each coordinate: above 0, but 0 for the padding.
  Real l1;
  Real l2;
  Real exponent;
  Real momentum;
};

template <class Real>
struct DivergenceKernels {
  /// Returns the sum of d, if asked to.
  double (*terms)(const DivergenceTerms<Real>& terms);
  /// products[i] = row i . vector.
  void (*dots)(const IndexedRows<Real>& rows, const Real* vector, Real* products);
  /// total = the sum of weights[i] row i.
  void (*combine)(const IndexedRows<Real>& rows, const Real* weights, Real* total);
  /// Updates the row `ahead`, whose gradient is positive - negative, into `result`. Then puts `ahead` beyond the new
  /// result, as seen from the old.
  void (*update)(const MultiplicativeRule<Real>& rule, const Real* negative, const Real* positive, Real* ahead,
                 Real* result);
};

}  // namespace parlearn::kernels
