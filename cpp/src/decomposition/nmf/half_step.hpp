#pragma once
// Updating one factor while the other is fixed. Rows are then independent.
#include "decomposition/nmf/prior.hpp"

namespace parlearn::detail::nmf {

/// Blocks with a row for each of one side's lines. An output may be any of the inputs.
template <class Real>
struct FactorUpdate {
  MatrixView<Real> right_sides;  ///< X H' for W, and X' W for H.
  MatrixView<Real> starts;
  MatrixView<Real> previous;
  MatrixView<Real> results;
  MatrixView<Real> extrapolated;  ///< max(0, result + momentum (result - previous)).
  double momentum = 0;
};

struct UpdateSums {
  double objective = 0;     ///< At the results, less |X|^2 / 2 and the fixed factor's penalty.
  double extrapolated = 0;  ///< The sum of its entries.
};

/// For a full matrix: HALS, with several sweeps for one product (Gillis and Glineur, 2012).
/// `own_gram` is that of the starts.
template <class Real>
UpdateSums hals_update(const Problem& problem, Side side, const FactorUpdate<Real>& move,
                       const DenseMatrix<double>& own_gram, const DenseMatrix<double>& fixed_gram, Run& run);

/// With missing entries: the same updates, with a Gram matrix for each line.
UpdateSums masked_hals_update(const Problem& problem, Side side, const FactorUpdate<double>& move,
                              MatrixView<double> fixed_rows, const DenseMatrix<double>& fixed_gram, Run& run);

struct Projection {
  DenseMatrix<double> w;
  double squared_error;  ///< Over the observed entries; good to about 1e-14 |X|^2.
};

/// The best W for these components, H'. A row's answer does not depend on the other rows.
/// Rows with missing entries take the prior, if there is one, and the error is then not valid.
Projection project(const Entries& entries, const DenseMatrix<double>& components, const DenseMatrix<double>& gram,
                   Penalty penalty, const Prior* prior, Run& run);

}  // namespace parlearn::detail::nmf
