#pragma once
// The arguments of the matrix factorisation kernels. Factor rows are `stride` floats, a multiple of 16, padded with
// zeros. A row's "partners" are the rows of the other side that it has an entry with: a user's items, or an item's
// users.
#include <cstdint>

#include "support/entry.hpp"

namespace parlearn::kernels {

/// What SGD keeps for a row beside its factors. Pairs are (factors, bias). A line each, so that threads share none.
struct alignas(64) SgdRow {
  float squares[2];  ///< 1 plus the squared errors met so far, each times its accumulation rate.
  float norm;        ///< The factors' squared length, or above it after clipping at zero.
  float bias;
  float weight_decay[2];  ///< The row's penalty divided by its number of entries.
};

/// As in AdaGrad, a row's step is rate / max(sqrt(squares), kStepLimitScale (|p|^2 + |q|^2)). These rates halve the
/// first step after some hundreds of ratings for factors, which must first grow away from zero, and after some tens for
/// biases.
inline constexpr float kFactorAccumulationRate = 0.005F;
inline constexpr float kBiasAccumulationRate = 0.05F;
/// A step above 2 / (|p|^2 + |q|^2) overshoots by more than the error. The limit keeps the default rate at a
/// quarter of that, however long heavy-tailed ratings make the factors.
inline constexpr float kStepLimitScale = 0.4F;

struct SgdBlock {
  const detail::Entry* entries;
  std::int64_t count;
  float* user_factors;
  float* item_factors;
  SgdRow* users;
  SgdRow* items;
  std::int64_t stride;
  float factor_rate;
  float bias_rate;
  bool nonnegative;
};

/// One row's least squares, the other side being fixed: target e is values[e] * scale - biases[partners[e]],
/// and it is fitted by the row's bias plus its product with the factors of partners[e].
struct RowProblem {
  const std::int32_t* partners;
  const float* values;
  std::int64_t count;
  float scale;
  const float* factors;
  const float* biases;
  std::int64_t stride;
};

struct RowPenalty {
  float factors;
  float bias;
  bool has_bias;
};

struct RowCgOptions {
  int steps;
  float relaxation;  ///< Multiplies the whole move. Below 2, the objective still falls.
};

/// Coordinates in a block: one cache line of each partner.
inline constexpr std::int64_t kBlockWidth = 16;

/// Sums over a row's entries, h being the partner's coordinates in one block and r the residual.
struct alignas(64) BlockSums {
  float gram[kBlockWidth][kBlockWidth];  ///< h h'
  float residual_dot[kBlockWidth];       ///< r h
  float total[kBlockWidth];              ///< h
};

/// What CCD++ reads of a partner.
struct Partner {
  float change;  ///< Its last move, which this side's residuals do not have yet.
  float value;   ///< Its coordinate in the feature being fitted.
};

/// Half a CCD++ step on some rows: brings their residuals up to date, then fits one coordinate of each.
struct FeatureStep {
  const std::int64_t* offsets;
  const std::int32_t* indices;
  float* residuals;
  const Partner* partners;
  const float* moved_feature;  ///< This side's coordinates in the feature that the partners last moved.
  const float* penalties;
  float* feature;
  float* changes;  ///< Out: new minus old.
  float* scratch;  ///< As long as the longest row.
  bool nonnegative;
};

/// A Partner for rows that move only after their scan.
struct alignas(16) DeferredPartner {
  float change;
  float earlier_value;  ///< Its value at the last scan, which the rows' last moves multiply.
  float value;
};

/// The scan of a FeatureStep alone, for rows that have entries on other ranks too. The residuals take in the rows'
/// own last moves as well as the partners'.
struct FeatureSums {
  const std::int64_t* offsets;
  const std::int32_t* indices;
  float* residuals;
  const DeferredPartner* partners;
  const float* moved_feature;
  const float* changes;
  float* residual_dots;  ///< Out: the sum of residual * value.
  float* squares;        ///< Out: the sum of value^2.
};

struct FactorizationKernels {
  float (*dot)(const float* left, const float* right, std::int64_t stride);
  /// One SGD step for each entry, alternating between the block's halves. Returns the squared error met on the way.
  double (*sgd_block)(const SgdBlock& block);
  /// Improves (row, bias) by conjugate gradient, and returns the squared error before. Scratch: 3 * stride.
  double (*conjugate_gradient)(const RowProblem& problem, const RowPenalty& penalty, RowCgOptions options, float* row,
                               float* bias, float* scratch);
  /// Writes target minus fit for each entry, and returns their sum of squares.
  double (*residuals)(const RowProblem& problem, const float* row, float bias, float* residuals);
  /// The sums for the block that starts at coordinate `first`.
  void (*block_sums)(const RowProblem& problem, std::int64_t first, const float* residuals, BlockSums& sums);
  /// Takes a move of that block's coordinates out of the residuals.
  void (*apply_block_move)(const RowProblem& problem, std::int64_t first, const float* move, float* residuals);
  /// Returns twice the decrease in the objective.
  double (*feature_step)(const FeatureStep& step, std::int32_t first_row, std::int32_t end_row);
  void (*feature_sums)(const FeatureSums& step, std::int32_t first_row, std::int32_t end_row);
};

}  // namespace parlearn::kernels
