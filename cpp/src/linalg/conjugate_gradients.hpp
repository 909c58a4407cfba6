#pragma once
#include <functional>
#include <utility>
#include <vector>

#include "core/run.hpp"

namespace parlearn::detail {

/// Preconditioned conjugate gradients on A x = b, from x = 0. The caller decides when to stop.
class ConjugateGradients {
 public:
  /// Writes a symmetric matrix times `in` to `out`, and returns in . out, which it can often sum in the same pass.
  using Product = std::function<double(const std::vector<double>& in, std::vector<double>& out)>;

  /// `preconditioner` is M, which is near the inverse of A.
  ConjugateGradients(Product matrix, Product preconditioner, std::vector<double> right_side, Run& run);

  /// Takes one product with A. Returns false, with x unchanged, if A has no positive curvature in the next direction.
  bool step();

  /// r . M r, for the residual r = b - A x.
  [[nodiscard]] double square() const { return square_; }
  /// How much the last step lowered x . A x / 2 - b . x.
  [[nodiscard]] double gain() const { return gain_; }
  [[nodiscard]] std::vector<double> solution() && { return std::move(solution_); }

 private:
  Product matrix_;
  Product preconditioner_;
  Run& run_;
  std::vector<double> residual_;
  std::vector<double> solution_;
  std::vector<double> direction_;
  std::vector<double> work_;  // between steps, M r
  double square_;
  double earlier_square_ = 0;  // 0 before the first step
  double gain_ = 0;
};

}  // namespace parlearn::detail
