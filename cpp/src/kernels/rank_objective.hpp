#pragma once
// The parts of RankObjective, for a vector of anchors. A pair's loss splits into a part of the rival's, a part of the
// anchor's, and a cheap join of the two. `top` is the best rival's score.
#include "kernels/exponential.hpp"
#include "kernels/robirank_api.hpp"

namespace parlearn::kernels {
namespace {
namespace robirank {

inline constexpr float kLn2 = 0.69314718F;

struct RivalSums {
  Vec ahead{};  // S
  Vec slope{};  // dS / d(rival's score), over all rivals
};

// 2^(rival - anchor) is 2^(rival - top) * 2^(top - anchor): one power for each score, and none for each pair.
struct LogisticPairs {
  // An anchor further behind than this counts as just this far, to stay in range.
  static constexpr float kFurthestBehind = 60;

  static Vec of_rival(Vec top, Vec score) { return exp2(score - top); }
  static Vec of_anchor(Vec top, Vec score) { return exp2(smaller(top - score, broadcast(kFurthestBehind))); }
  // What that leaves out is added to the loss, which would otherwise hide a run that has blown up. NaN passes through.
  static Vec excess(Vec top, Vec score) { return at_least_zero(top - score - kFurthestBehind); }

  // Returns this rival's share of the slope.
  [[gnu::always_inline]] static Vec add(Vec rival, Vec anchor, Vec weight, RivalSums& sums) {
    const Vec power = rival * anchor;
    const Vec one_more = power + 1;
    const Vec share = weight * power / one_more;
    sums.ahead += weight * log2(one_more);
    sums.slope += share;
    return share;
  }
};

struct HingePairs {
  static Vec of_rival(Vec /*top*/, Vec score) { return score; }
  static Vec of_anchor(Vec /*top*/, Vec score) { return 1 - score; }
  // Only NaN and infinity pass through.
  static Vec excess(Vec top, Vec score) { return 0 * (top - score); }

  [[gnu::always_inline]] static Vec add(Vec rival, Vec anchor, Vec weight, RivalSums& sums) {
    const Vec violation = rival + anchor;
    const Vec share = violation > 0 ? weight : Vec{};
    sums.ahead += share * violation;
    sums.slope += share;
    return share;
  }
};

// An anchor that is a rival ties with itself, which adds its weight to the sum.
inline Vec without_self(Vec ahead, Vec own_weight) { return at_least_zero(ahead - own_weight); }

inline Transformed<Vec> transform_rank(const RankObjective& objective, Vec ahead) {
  const Vec z = (ahead + objective.beta) / objective.alpha;
  if (objective.transform == RankTransform::kLog) return {log2(1 + z), kLn2 * objective.alpha * (1 + z)};
  if (objective.transform == RankTransform::kDcg) {
    const Vec logarithm = log2(2 + z);
    return {1 - (1 / logarithm), kLn2 * objective.alpha * (2 + z) * logarithm * logarithm};
  }
  Vec root{};
  for (std::int64_t lane = 0; lane < kLanes; ++lane) root[lane] = __builtin_sqrtf(z[lane]);
  return {2 - (2 / root), objective.alpha * z * root};
}

inline Transformed<float> transform_one(const RankObjective& objective, float ahead) {
  const Transformed<Vec> all = transform_rank(objective, broadcast(ahead));
  return {all.value[0], all.flatness[0]};
}

}  // namespace robirank
}  // namespace
}  // namespace parlearn::kernels
