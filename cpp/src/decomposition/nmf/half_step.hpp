#pragma once
// Improving one factor while the other stands still. Rows are then independent.
#include "decomposition/nmf/prior.hpp"

namespace parlearn::detail::nmf {

/// Blocks with a row for each of one side's lines. An output may be any of the inputs.
template <class Real>
struct Move {
  MatrixView<Real> pulls;  ///< X H' for W, and X' W for H.
  MatrixView<Real> starts;
  MatrixView<Real> previous;
  MatrixView<Real> results;
  MatrixView<Real> ahead;  ///< max(0, result + momentum (result - previous)).
  double momentum = 0;
};

struct MoveSums {
  double objective = 0;  ///< At the results, less |X|^2 / 2 and the partners' penalty.
  double ahead = 0;      ///< The sum of its entries.
};

/// For a full matrix: HALS, with several sweeps for one product (Gillis and Glineur, 2012).
/// `own_gram` is that of the starts.
template <class Real>
MoveSums move_full(const Problem& problem, Side side, const Move<Real>& move, const DenseMatrix<double>& own_gram,
                   const DenseMatrix<double>& partner_gram, Run& run);

/// For a matrix with gaps: the same moves, with a Gram matrix for each line.
MoveSums move_observed(const Problem& problem, Side side, const Move<double>& move, MatrixView<double> partners,
                       const DenseMatrix<double>& partner_gram, Run& run);

struct Projection {
  DenseMatrix<double> w;
  double squared_error;  ///< Over the observed entries; good to about 1e-14 |X|^2.
};

/// The best W for these components, H'. A row's answer does not depend on the other rows.
/// Rows with gaps take the prior, if there is one, and the error is then not valid.
Projection project(const Entries& entries, const DenseMatrix<double>& components, const DenseMatrix<double>& gram,
                   Penalty penalty, const Prior* prior, Run& run);

}  // namespace parlearn::detail::nmf
