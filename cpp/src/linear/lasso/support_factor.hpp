#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "linear/lasso/gram_space.hpp"

namespace parlearn::detail {

/// The share of its own diagonal that is added to a Hessian. Where columns depend on each other, a Newton direction
/// then runs far along the null space, and the line search follows it until a coefficient reaches zero.
inline constexpr double kNewtonDamping = 1e-12;

/// The Cholesky factor R' R = X' S X + l2 I over the nonzero coefficients. A feature joins or leaves in O(size^2).
/// It serves as a preconditioner, so it is kept while l2 stays within a small factor of what it was built with.
class SupportFactor {
 public:
  explicit SupportFactor(std::int64_t n_features) : places_(n_features, -1) {}

  /// Roughly the values that update() would read.
  [[nodiscard]] double update_cost(Span<const Coordinate> columns, double l2) const;
  /// Makes the nonzero coefficients among the columns its features.
  void update(Span<const Coordinate> columns, double l2, const GramSpace& gram, Run& run);
  /// Overwrites a value for each of the columns of the last update() with the solution. Zero coefficients get 0.
  void solve(Span<const Coordinate> columns, double* values);

 private:
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(features_.size()); }
  [[nodiscard]] double* row(std::int64_t index) { return values_.data() + (index * capacity_); }
  [[nodiscard]] std::int64_t count_kept(Span<const Coordinate> columns, double l2) const;
  void append(const Coordinate& column, const GramSpace& gram);
  void remove(std::int64_t place);
  void substitute_forward();

  std::vector<std::int32_t> places_;  // by feature; -1 for one that is not in the factor
  std::vector<std::int32_t> features_;
  Buffer<double> values_;  // R, in the upper triangle
  std::int64_t capacity_ = 0;
  double l2_ = 0;
  std::vector<double> work_;
};

}  // namespace parlearn::detail
