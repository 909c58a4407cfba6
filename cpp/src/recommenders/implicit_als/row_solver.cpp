#include "recommenders/implicit_als/row_solver.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {

ImplicitRowSolver::ImplicitRowSolver(const Matrix& partners, const SplitGram& gram, RowMethod method,
                                     kernels::ImplicitCgOptions cg_options)
    : kernels_(kernels::active().implicit_als),
      partners_(partners),
      off_diagonal_(gram.off_diagonal),
      // The last field is a floor on eigenvalue + penalty. The smallest eigenvalues are only rounding error, which
      // matters when the penalty is near 0.
      side_{partners.row(0), partners.rows(), partners.stride(), gram.diagonal.data(),
            std::max(kGramRounding * *std::max_element(gram.diagonal.begin(), gram.diagonal.end()), 1e-20F)},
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

void ImplicitRowSolver::set_linear_terms() {
  const std::int64_t count = n_queued();
  const std::int64_t stride = side_.stride;
  if (starts_.rows() < count) {
    starts_ = Matrix(count, stride);
    linear_terms_ = Matrix(count, stride);
  }
  for (std::int64_t at = 0; at < count; ++at) {
    std::copy_n(rows_[at].x, stride, starts_.row(at));
    rows_[at].linear = linear_terms_.row(at);
  }
  kernels::active().multiply({starts_.row(0), stride, 1, off_diagonal_.row(0), stride, linear_terms_.row(0), stride,
                              count, stride, off_diagonal_.rows(), false});
}

void ImplicitRowSolver::flush(bool batched) {
  const std::int64_t count = n_queued();
  if (count == 0) return;
  if (off_diagonal_.rows() > 0) set_linear_terms();
  const std::int64_t batch = batched ? count : 1;
  if (scratch_.rows() < kernels::kImplicitScratchRows * batch) {
    scratch_ = Matrix(kernels::kImplicitScratchRows * batch, side_.stride);
  }
  for (std::int64_t first = 0; first < count; first += batch) {
    kernels_.conjugate_gradient(side_, &rows_[first], batch, cg_options_, scratch_.row(0));
  }
  for (std::int64_t at = 0; at < count; ++at) *losses_[at] = rows_[at].loss;
  rows_.clear();
  losses_.clear();
}

}  // namespace parlearn::detail
