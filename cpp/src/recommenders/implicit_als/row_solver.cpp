#include "recommenders/implicit_als/row_solver.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "recommenders/implicit_als/basis.hpp"

namespace parlearn::detail {

ImplicitRowSolver::ImplicitRowSolver(const Matrix& partners, const std::vector<float>& eigenvalues, RowMethod method,
                                     kernels::ImplicitCgOptions cg_options)
    : kernels_(kernels::active().implicit_als),
      partners_(partners),
      // The last field is a floor on eigenvalue + penalty. The smallest eigenvalues are only rounding error, which
      // matters when the penalty is near 0.
      side_{partners.row(0), partners.rows(), partners.stride(), eigenvalues.data(),
            std::max(kGramRounding * *std::max_element(eigenvalues.begin(), eigenvalues.end()), 1e-20F)},
      cg_options_(cg_options) {
  if (method == RowMethod::kCholesky) exact_.emplace(partners.cols());
}

void ImplicitRowSolver::add(const kernels::ImplicitRow& row, double& loss) {
  if (std::none_of(row.weights, row.weights + row.count, [](float weight) { return weight > 0; })) {
    std::fill_n(row.x, side_.stride, 0.0F);  // with no like, that is the minimum
    loss = 0;
  } else if (exact_) {
    const MatrixView<double> system = exact_->start();
    for (std::int64_t at = 0; at < system.rows(); ++at) {
      system(at, at) = std::max(side_.eigenvalues[at] + row.penalty, side_.min_diagonal);
    }
    loss = exact_->solve(partners_, {row.partners, row.count}, row.weights, row.x);
  } else {
    rows_.push_back(row);
    losses_.push_back(&loss);
  }
}

void ImplicitRowSolver::flush() {
  const auto count = static_cast<std::int64_t>(rows_.size());
  if (count == 0) return;
  if (scratch_.rows() < kernels::kImplicitScratchRows * count) {
    scratch_ = Matrix(kernels::kImplicitScratchRows * count, side_.stride);
  }
  kernels_.conjugate_gradient(side_, rows_.data(), count, cg_options_, scratch_.row(0));
  for (std::int64_t at = 0; at < count; ++at) *losses_[at] = rows_[at].loss;
  rows_.clear();
  losses_.clear();
}

}  // namespace parlearn::detail
