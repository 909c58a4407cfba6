#pragma once
#include <optional>

#include "linalg/lanczos/chebyshev.hpp"
#include "linalg/lanczos/iteration.hpp"

namespace parlearn::detail::lanczos {

/// The corrector for a sparse matrix. It chooses which part of the spectrum to damp, and by how much.
/// Positions in the spectrum are rank keys, so the wanted end is always the low one.
class ChebyshevFilter {
 public:
  ChebyshevFilter(const SparseOperator& matrix, const SpectrumBounds& spectrum, Wanted wanted, Run& run);

  double correct(const RitzEstimates& estimates, MatrixView<double> residuals);

 private:
  [[nodiscard]] double key(const RitzEstimates& estimates, std::int64_t pair) const;
  [[nodiscard]] double far_key() const;
  [[nodiscard]] Polynomial plain_polynomial(double value, double cut) const;
  void widen_bounds(const RitzEstimates& estimates);
  double choose_cut(const RitzEstimates& estimates);
  double scale_rows(const RitzEstimates& estimates, double cut);
  void plan_deflation(const RitzEstimates& estimates, double cut, ChebyshevPlan& plan) const;

  const SparseOperator& matrix_;
  SpectrumBounds spectrum_;
  Wanted wanted_;
  Run& run_;
  double mean_row_bound_ = 0;
  Buffer<double> row_scales_;
  std::optional<ChebyshevIteration<float>> floats_;
  std::optional<ChebyshevIteration<double>> doubles_;

  // The last correction: its distance from the kth value to the cut, and the residual that it was to beat.
  double gap_ = 0;
  double expected_residual_ = 0;
  double min_gap_ = 0;
};

}  // namespace parlearn::detail::lanczos
