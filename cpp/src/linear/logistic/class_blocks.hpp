#pragma once
#include <optional>
#include <vector>

#include "linalg/blocked_cholesky.hpp"
#include "linear/logistic/design.hpp"
#include "linear/logistic/loss.hpp"
#include "linear/logistic/row_sampler.hpp"

namespace parlearn::detail::logistic {

/// Marks the weights that may move. Empty, it frees all.
using Face = std::vector<std::uint8_t>;

/// A preconditioner that undoes scales and correlations: for each output, the Cholesky factor of its own block of the
/// Hessian, estimated from a sample of the rows. Whatever takes a Run is collective.
class ClassBlocks {
 public:
  ClassBlocks(const Design& design, const Loss& loss, RowSampler& sampler, double l2);

  [[nodiscard]] static bool fit_in_memory(const Design& design, std::int64_t width);
  /// Of factor(), in processor cycles; nothing if the factors would take more memory than the data.
  [[nodiscard]] std::optional<double> cost() const;
  /// At the loss's latest scores. Weights outside the face are taken to be independent. False if rounding forbids it.
  bool factor(const Face& face, Run& run);
  /// For the next factors.
  void set_l2(double l2) { l2_ = l2; }
  [[nodiscard]] bool empty() const { return factors_.empty(); }
  void solve(const Vector& in, Vector& out, Run& run) const;

 private:
  [[nodiscard]] double row_cost() const;
  [[nodiscard]] double sample_size() const;
  [[nodiscard]] DenseMatrix<double> block_of(std::int64_t output, GramPrecision precision, Run& run) const;

  const Design& design_;
  const Loss& loss_;
  RowSampler& sampler_;
  double l2_;
  std::vector<Cholesky> factors_;
};

}  // namespace parlearn::detail::logistic
