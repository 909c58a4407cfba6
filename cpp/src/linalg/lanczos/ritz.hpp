#pragma once
// The small eigenproblem of a basis's projection, and what a restart keeps of it.
#include <cstdint>
#include <vector>

#include "linalg/eigensolver.hpp"
#include "linalg/lanczos/basis.hpp"

namespace parlearn::detail::lanczos {

/// Orders eigenvalues so that the wanted ones come lowest. kBothEnds has no such order.
double sort_key(double value, Wanted wanted);

/// Breaks ties against the basis vectors from `first` on, by replacing their block H of the projected matrix with
/// scale H + shift I.
struct TieBreak {
  std::int64_t first = 0;
  double scale = 1;
  double shift = 0;
};

class RitzPairs {
 public:
  /// The pairs, the most wanted first. `projection` must outlive them.
  RitzPairs(MatrixView<double> projection, Wanted wanted, Run& run, const TieBreak& tie_break = {});

  [[nodiscard]] double lowest() const;
  [[nodiscard]] double highest() const;

  /// Makes sure that the positions up to `last` hold both the lowest and the highest value.
  void lead_with_both_ends(std::int64_t last);

  /// Keeps at most `room` vectors: at least `n_leading` Ritz vectors and, if some must go, the directions in which the
  /// old basis vectors `moved` have changed. Those restore most of what restarting loses (Stathopoulos and Saad, 1998).
  [[nodiscard]] Restart restart(std::int64_t room, std::int64_t n_leading, const std::vector<std::int64_t>& moved,
                                Run& run) const;

 private:
  MatrixView<double> projection_;
  DenseMatrix<double> vectors_;  // one in each row
  std::vector<double> values_;
  std::vector<std::int64_t> order_;
};

}  // namespace parlearn::detail::lanczos
