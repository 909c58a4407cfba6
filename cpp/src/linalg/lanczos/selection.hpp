#pragma once
// Any choice of eigenpairs, from solves for one end of the spectrum.
#include <functional>

#include "linalg/eigensolver.hpp"

namespace parlearn::detail::lanczos {

/// Answers a request for the smallest, the largest or the largest in magnitude, with the most wanted pair first.
using EndSolver = std::function<Eigenpairs(const EigenRequest& request)>;

/// Answers any request, with the pairs in no order.
Eigenpairs select_pairs(const SymmetricOperator& matrix, const EigenRequest& request, const EndSolver& solve_end,
                        Run& run);

/// The largest in magnitude, as the best of k from each end.
Eigenpairs largest_of_both_ends(const SymmetricOperator& matrix, const EigenRequest& request,
                                const EndSolver& solve_end, Run& run);

}  // namespace parlearn::detail::lanczos
