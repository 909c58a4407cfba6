#pragma once
// What the RoBiRank kernels take. A target is a liked or disliked item, and its term of the loss is
//   r rho((S + beta) / alpha),   S = sum over rivals, less the target itself, of weight * l(target's score - rival's)
// with the scores negated for a dislike. A rival is a negative sample, and has an importance weight.
#include <cstdint>

#include "support/entry.hpp"

namespace parlearn::kernels {

inline constexpr std::int64_t kTileLanes = 64;
inline constexpr std::int64_t kLaneTargets = 16;

enum class PairLoss : std::uint8_t {
  kLogistic,  ///< l(t) = log2(1 + 2^-t)
  kHinge,     ///< l(t) = max(0, 1 - t)
};

enum class RankTransform : std::uint8_t {
  kLog,    ///< rho(z) = log2(1 + z)
  kDcg,    ///< rho(z) = 1 - 1 / log2(2 + z)
  kPower,  ///< rho(z) = 2 (1 - z^-0.5)
};

/// The defaults are RoBiRank's.
struct RankObjective {
  PairLoss loss = PairLoss::kLogistic;
  RankTransform transform = RankTransform::kLog;
  float alpha = 1;
  float beta = 0;
};

template <class Number>
struct Transformed {
  Number value;          ///< rho
  Number inverse_slope;  ///< 1 / (d rho / dS), which is 1 / xi.
};

/// What SGD keeps for a row beside its factors. A line each, so that threads share none.
struct alignas(64) RankRow {
  float squares;       ///< AdaGrad's accumulator: the sum of its gradients' mean squared entries.
  float weight_decay;  ///< Its penalty divided by its number of targets.
  std::int32_t rival;  ///< For an item: its place among the tile's rivals, from 1; or 0.
};

/// Up to kLaneTargets entries of one user, whose values are r. All are above 0, or all are negated.
struct Lane {
  const detail::Entry* targets;
  std::int64_t count;
};

/// A mini-batch of users who share their negative samples. Lanes come longest first, and rivals are distinct.
struct RankTile {
  const Lane* lanes;
  std::int64_t n_lanes;
  const std::int32_t* rivals;
  const float* rival_weights;
  std::int64_t n_rivals;
  float* user_factors;
  float* item_factors;
  RankRow* users;
  RankRow* items;
  std::int64_t stride;
  std::int64_t n_factors;
  float rate;
  float* scratch;  ///< Of tile_scratch_floats, on a cache line.
  RankObjective objective{};
};

/// A target of RankTerms.
struct ScoredTarget {
  float weight;      ///< r
  float score;       ///< Negated for a dislike, as the rivals' are.
  float own_weight;  ///< Its weight among the rivals, or 0.
  float slope;       ///< Out: the loss's derivative by the score, with the rivals' scores fixed.
};

/// One user's likes, or dislikes, under RoBiRank's objective. n_rivals is a multiple of 16, padded with rivals of
/// weight 0.
struct RankTerms {
  ScoredTarget* targets;
  std::int64_t n_targets;
  const float* rival_scores;
  const float* rival_weights;
  std::int64_t n_rivals;
  float* rival_slopes;  ///< Out.
  float* scratch;       ///< 2 n_rivals
};

struct RoBiRankKernels {
  std::int64_t (*tile_scratch_floats)(std::int64_t n_rivals, std::int64_t stride);
  /// One step for every user, target and rival of a tile, by gradients taken before any moves. Returns the loss.
  /// A row moves to (row - step * gradient) / (1 + step * weight_decay * targets), with step = rate / sqrt(squares).
  double (*step_tile)(const RankTile& tile);
  /// Returns the loss.
  double (*terms)(const RankTerms& terms);
  /// At S = `rank_bound`.
  Transformed<float> (*transform)(const RankObjective& objective, float rank_bound);
};

}  // namespace parlearn::kernels
