#pragma once
// The parts of RankObjective, for a vector of targets. A pair's loss is computed from one value for the rival and one
// for the target, so no pair needs an exponential. `top` is the highest rival's score.
#include "kernels/exponential.hpp"
#include "kernels/robirank_api.hpp"

namespace parlearn::kernels {
namespace {
namespace robirank {

inline constexpr float kLn2 = 0.69314718F;

struct RivalSums {
  Vec rank_bound{};  // S
  Vec slope{};       // dS / d(rival's score), over all rivals
};

// 2^(rival - target) is 2^(rival - top) * 2^(top - target): one power for each score, and none for each pair.
struct LogisticPairs {
  // A target further behind than this counts as just this far, to stay in range.
  static constexpr float kMaxScoreGap = 60;

  static Vec of_rival(Vec top, Vec score) { return exp2(score - top); }
  static Vec of_target(Vec top, Vec score) { return exp2(smaller(top - score, broadcast(kMaxScoreGap))); }
  // What that leaves out is added to the loss, which would otherwise hide a run that has blown up. NaN passes through.
  static Vec excess(Vec top, Vec score) { return at_least_zero(top - score - kMaxScoreGap); }

  // Returns this rival's share of the slope.
  [[gnu::always_inline]] static Vec add(Vec rival, Vec target, Vec weight, RivalSums& sums) {
    const Vec power = rival * target;
    const Vec one_more = power + 1;
    const Vec share = weight * power / one_more;
    sums.rank_bound += weight * log2(one_more);
    sums.slope += share;
    return share;
  }
};

struct HingePairs {
  static Vec of_rival(Vec /*top*/, Vec score) { return score; }
  static Vec of_target(Vec /*top*/, Vec score) { return 1 - score; }
  // Only NaN and infinity pass through.
  static Vec excess(Vec top, Vec score) { return 0 * (top - score); }

  [[gnu::always_inline]] static Vec add(Vec rival, Vec target, Vec weight, RivalSums& sums) {
    const Vec violation = rival + target;
    const Vec share = violation > 0 ? weight : Vec{};
    sums.rank_bound += share * violation;
    sums.slope += share;
    return share;
  }
};

// A target that is a rival ties with itself, which adds its weight to the sum.
inline Vec without_self(Vec rank_bound, Vec own_weight) { return at_least_zero(rank_bound - own_weight); }

inline Transformed<Vec> transform_rank(const RankObjective& objective, Vec rank_bound) {
  const Vec z = (rank_bound + objective.beta) / objective.alpha;
  if (objective.transform == RankTransform::kLog) return {log2(1 + z), kLn2 * objective.alpha * (1 + z)};
  if (objective.transform == RankTransform::kDcg) {
    const Vec logarithm = log2(2 + z);
    return {1 - (1 / logarithm), kLn2 * objective.alpha * (2 + z) * logarithm * logarithm};
  }
  Vec root{};
  for (std::int64_t lane = 0; lane < kLanes; ++lane) root[lane] = __builtin_sqrtf(z[lane]);
  return {2 - (2 / root), objective.alpha * z * root};
}

inline Transformed<float> transform_one(const RankObjective& objective, float rank_bound) {
  const Transformed<Vec> all = transform_rank(objective, broadcast(rank_bound));
  return {all.value[0], all.inverse_slope[0]};
}

}  // namespace robirank
}  // namespace
}  // namespace parlearn::kernels
