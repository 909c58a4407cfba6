#pragma once
// The prior of the users' rows, or of the items'. A row's coordinates are its factors and then its bias. For each
// coordinate apart, with n_u the number of row u's partners:
//   row_u ~ Normal(intercept + (sum of y_j over u's partners j) / sqrt(n_u), 1 / residual precision)
//   intercept ~ Normal(0, 1 / residual precision),   y_j ~ Normal(0, 1 / coefficient precision)
// The y_j are the implicit, or who-rated-what, terms of SVD++ (Koren, 2008; Rendle, 2013).
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "events/csr.hpp"
#include "recommenders/factorization/problem.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// A precision given `count` normal deviations with this sum of squares. All precisions have the same Gamma prior.
double draw_precision(double count, double squares, Random& random);

class RowPrior {
 public:
  /// `by_row` and its transpose `by_partner` must outlive it.
  RowPrior(const Csr& by_row, const Csr& by_partner, std::int64_t n_factors, bool implicit);

  /// A block is a cache line of coordinates. Different blocks may be drawn at once.
  [[nodiscard]] std::int64_t n_blocks() const { return static_cast<std::int64_t>(blocks_.size()); }
  /// Draws a block's coefficients, and the factors of `rows` in it, from the prior at its starting precisions.
  void initialize(std::int64_t block, Side& rows, Random& random, Run& run, int thread);
  /// Draws a block's coefficients, intercepts and precisions, given the rows.
  void draw(std::int64_t block, const Side& rows, float relaxation, Random& random, Run& run, int thread);

  // These write or view padded(n_factors + 1) values.
  void copy_means(std::int64_t row, float* means) const;
  /// Only with implicit terms.
  void copy_coefficients(std::int64_t partner, float* coefficients) const;
  [[nodiscard]] Span<const float> intercepts() const { return intercepts_; }
  [[nodiscard]] Span<const float> precisions() const { return residual_precisions_; }

  /// The variance of a coordinate of a typical new row about its expected mean, which includes that of the y_j.
  [[nodiscard]] double predictive_variance(std::int64_t coordinate) const;

 private:
  struct Block {
    Matrix means;         // of each row; while a block is drawn, the residuals instead
    Matrix coefficients;  // of each partner
  };

  void exchange_means_and_residuals(std::int64_t block, const Side& rows);
  void draw_coefficients(std::int64_t block, float relaxation, Random& random, Run& run, int thread);
  void draw_hyperparameters(std::int64_t block, Random& random);
  [[nodiscard]] std::int64_t width_of(std::int64_t block) const;

  const Csr& by_row_;
  const Csr& by_partner_;
  std::int64_t n_factors_;
  bool implicit_;
  double n_rows_ = 0;  // those with ratings, as for n_partners_
  double n_partners_ = 0;
  Buffer<float> scales_;       // 1 / sqrt(n_u)
  Buffer<float> square_sums_;  // for each partner, the sum of 1 / n_u over its rows
  std::vector<std::int32_t> partner_cuts_;
  std::vector<Block> blocks_;
  Buffer<float> intercepts_;
  Buffer<float> residual_precisions_;
  Buffer<float> coefficient_precisions_;
};

}  // namespace parlearn::detail
