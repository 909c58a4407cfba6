#pragma once
// Mini-batch AdaGrad on the ranking loss of robirank_api.hpp. A tile's scores are a matrix product, and so are
// its gradients, unless it has many rivals.
#include "kernels/product.hpp"
#include "kernels/rank_objective.hpp"
#include "kernels/robirank_api.hpp"
#include "kernels/rows.hpp"

namespace parlearn::kernels {
namespace {
namespace robirank {

// A tile's scratch. Users lie across the vector lanes, so no sum over rivals is horizontal.
struct Workspace {
  Workspace(float* scratch, std::int64_t n_rivals, std::int64_t stride)
      : users(scratch),
        users_transposed(users + (kTileLanes * stride)),
        user_gradients(users_transposed + (kTileLanes * stride)),
        rivals(user_gradients + (kTileLanes * stride)),
        rival_gradients(rivals + (n_rivals * stride)),
        slopes(rival_gradients + (n_rivals * stride)),
        powers(slopes + (n_rivals * kTileLanes)),
        shares(powers + (n_rivals * kLanes)),
        target_slopes(shares + (n_rivals * kLanes)) {}

  float* users;  // negated in a lane of dislikes
  float* users_transposed;
  float* user_gradients;
  float* rivals;
  float* rival_gradients;
  float* slopes;  // rivals x lanes: first the scores, then the loss's derivatives by them
  float* powers;
  float* shares;
  float* target_slopes;  // targets x lanes: minus the derivatives by the targets' scores
};

inline std::int64_t tile_scratch_floats(std::int64_t n_rivals, std::int64_t stride) {
  return (kTileLanes * ((3 * stride) + kLaneTargets)) + (n_rivals * ((2 * stride) + kTileLanes + (2 * kLanes)));
}

inline float sign_of(const Lane& lane) { return lane.targets->value < 0 ? -1 : 1; }

template <class W>
void gather(const RankTile& tile, const Workspace& work, W width) {
  constexpr std::int64_t kPrefetchDistance = 6;
  const std::int64_t stride = width.floats();
  for (std::int64_t lane = 0; lane < tile.n_lanes; ++lane) {
    prefetch_row<1>(tile.user_factors + (tile.lanes[lane].targets->row * stride), width);
  }
  for (std::int64_t rival = 0; rival < tile.n_rivals; ++rival) {
    if (rival + kPrefetchDistance < tile.n_rivals)
      prefetch_row<1>(tile.item_factors + (tile.rivals[rival + kPrefetchDistance] * stride), width);
    copy_row(tile.item_factors + (tile.rivals[rival] * stride), work.rivals + (rival * stride), width);
  }
  for (std::int64_t index = 0; index < tile.n_lanes; ++index) {
    const Lane lane = tile.lanes[index];
    const float* user = tile.user_factors + (lane.targets->row * stride);
    float* copy = work.users + (index * stride);
    for (std::int64_t at = 0; at < stride; at += kLanes) store(copy + at, sign_of(lane) * load(user + at));
    for (std::int64_t at = 0; at < stride; ++at) work.users_transposed[(at * kTileLanes) + index] = copy[at];
    __builtin_prefetch(tile.users + lane.targets->row, 1);
    for (std::int64_t target = 0; target < lane.count; ++target) {
      prefetch_row<1>(tile.item_factors + (lane.targets[target].col * stride), width);
      __builtin_prefetch(tile.items + lane.targets[target].col, 1);
    }
  }
}

// Turns the scores of one vector of lanes into the rivals' and the targets' derivatives, taking one target of each lane
// at a time.
template <class Pairs, class W>
float differentiate(const RankTile& tile, const Workspace& work, std::int64_t first, W width) {
  const std::int64_t n_rivals = tile.n_rivals;
  const Lane* lanes = tile.lanes + first;
  const float* rival_weights = tile.rival_weights;
  float* slopes = work.slopes + first;
  float* powers = work.powers;
  float* shares = work.shares;
  Vec top = load(slopes);
  for (std::int64_t rival = 1; rival < n_rivals; ++rival) top = larger(top, load(slopes + (rival * kTileLanes)));
  for (std::int64_t rival = 0; rival < n_rivals; ++rival) {
    store(powers + (rival * kLanes), Pairs::of_rival(top, load(slopes + (rival * kTileLanes))));
    store(slopes + (rival * kTileLanes), Vec{});
  }

  Vec loss{};
  std::int64_t n_active = tile.n_lanes - first < kLanes ? tile.n_lanes - first : kLanes;
  for (std::int64_t round = 0; round < lanes[0].count; ++round) {
    while (lanes[n_active - 1].count <= round) --n_active;
    float scores[kLanes] = {};
    float weights[kLanes] = {};
    float own_weights[kLanes] = {};
    for (std::int64_t lane = 0; lane < n_active; ++lane) {
      const detail::Entry target = lanes[lane].targets[round];
      const float* user = work.users + ((first + lane) * width.floats());
      scores[lane] = dot(user, tile.item_factors + (target.col * width.floats()), width);
      weights[lane] = __builtin_fabsf(target.value);
      const std::int32_t own = tile.items[target.col].rival;
      if (own > 0) own_weights[lane] = rival_weights[own - 1];
    }
    const Vec factor = Pairs::of_target(top, load(scores));
    RivalSums sums;
    for (std::int64_t rival = 0; rival < n_rivals; ++rival) {
      store(shares + (rival * kLanes),
            Pairs::add(load(powers + (rival * kLanes)), factor, broadcast(rival_weights[rival]), sums));
    }
    const Transformed<Vec> rank = transform_rank(tile.objective, without_self(sums.rank_bound, load(own_weights)));
    const Vec scale = load(weights) / rank.inverse_slope;
    loss += load(weights) * (rank.value + Pairs::excess(top, load(scores)));
    float* target_slopes = work.target_slopes + (round * kTileLanes) + first;
    store(target_slopes, scale * sums.slope);
    // A target that is also sampled as a rival has two gradients that cancel. Both are dropped, since as separate steps
    // they would only add noise.
    for (std::int64_t lane = 0; lane < n_active; ++lane) {
      if (own_weights[lane] == 0) continue;
      float& share = shares[((tile.items[lanes[lane].targets[round].col].rival - 1) * kLanes) + lane];
      target_slopes[lane] -= scale[lane] * share;
      share = 0;
    }
    for (std::int64_t rival = 0; rival < n_rivals; ++rival) {
      float* slope = slopes + (rival * kTileLanes);
      store(slope, load(slope) + (scale * load(shares + (rival * kLanes))));
    }
  }
  return sum(loss);
}

inline void dense_gradients(const RankTile& tile, const Workspace& work) {
  const std::int64_t stride = tile.stride;
  const std::int64_t n_rivals = tile.n_rivals;
  constexpr std::int64_t kRivalsInCache = 64;
  for (std::int64_t first = 0; first < n_rivals; first += kRivalsInCache) {
    const std::int64_t count = n_rivals - first < kRivalsInCache ? n_rivals - first : kRivalsInCache;
    multiply({work.slopes + (first * kTileLanes), 1, kTileLanes, work.rivals + (first * stride), stride,
              work.user_gradients, stride, tile.n_lanes, stride, count, first > 0});
  }
  multiply({work.slopes, kTileLanes, 1, work.users, stride, work.rival_gradients, stride, n_rivals, stride,
            tile.n_lanes, false});
}

// Among many rivals, a few have most of a lane's slope, so the gradients come from a sample of them. A sampled pair
// costs about as much as three pairs of the dense products, so that pays only above kMaxDenseRivals.
inline constexpr std::int64_t kMaxDenseRivals = 128;
inline constexpr float kSampledRivals = 40;  // keeps the exact gradients' recall on two parts of Gowalla

// Systematic sampling, with probabilities in proportion to size (Madow, 1949). A lane keeps each slope of at least
// 1 / kSampledRivals of its total. It sums the smaller ones, and each time that the sum passes a multiple of that
// threshold, it takes the rival with the threshold as its slope. Rivals come in random order, so this adds no bias.
template <class W>
void sparse_gradients(const RankTile& tile, const Workspace& work, W width) {
  const std::int64_t stride = width.floats();
  const std::int64_t n_rivals = tile.n_rivals;
  Vec thresholds[kTileLanes / kLanes];
  Vec sums[kTileLanes / kLanes];
  const std::int64_t n_vectors = (tile.n_lanes + kLanes - 1) / kLanes;
  for (std::int64_t vector = 0; vector < n_vectors; ++vector) {
    Vec total{};
    for (std::int64_t round = 0; round < tile.lanes[vector * kLanes].count; ++round) {
      total += load(work.target_slopes + (round * kTileLanes) + (vector * kLanes));
    }
    thresholds[vector] = larger(total / kSampledRivals, broadcast(1e-30F));  // a lane of zeros takes none
    sums[vector] = thresholds[vector] / 2;
  }
  // Sampling a rival ahead lets the loop over its lanes know its end early.
  const auto sample = [&](std::int64_t rival) {
    std::uint64_t taken = 0;
    for (std::int64_t vector = 0; vector < n_vectors; ++vector) {
      float* slopes = work.slopes + (rival * kTileLanes) + (vector * kLanes);
      const Vec slope = load(slopes);
      const Vec threshold = thresholds[vector];
      const Vec running = sums[vector] + smaller(slope, threshold);
      taken |= lanes_at_least(running, threshold) << (vector * kLanes);
      sums[vector] = running >= threshold ? running - threshold : running;
      store(slopes, larger(slope, threshold));
    }
    return taken;
  };
  for (std::int64_t at = 0; at < tile.n_lanes * stride; at += kLanes) store(work.user_gradients + at, Vec{});
  std::uint64_t next = sample(0);
  for (std::int64_t rival = 0; rival < n_rivals; ++rival) {
    std::uint64_t taken = next;
    if (rival + 1 < n_rivals) next = sample(rival + 1);
    // A local sum aliases nothing, so it stays in registers.
    float* const stored = work.rival_gradients + (rival * stride);
    alignas(64) float local[W::kFixed > 0 ? W::kFixed : 1];
    float* const gradient = W::kFixed > 0 ? local : stored;
#pragma GCC unroll 32
    for (std::int64_t at = 0; at < stride; at += kLanes) store(gradient + at, Vec{});
    for (; taken != 0; taken &= taken - 1) {
      const std::int64_t lane = __builtin_ctzll(taken);
      const float slope = work.slopes[(rival * kTileLanes) + lane];
      add_scaled(gradient, slope, work.users + (lane * stride), width);
      add_scaled(work.user_gradients + (lane * stride), slope, work.rivals + (rival * stride), width);
    }
    if (W::kFixed > 0) copy_row(gradient, stored, width);
  }
}

// The gradient is scale * direction. It enters the squares first, so the entries' root mean square move is at most
// the rate, however large the gradient. The penalty is taken implicitly, which is stable at any size.
template <class W>
[[gnu::always_inline]] inline void step_row(float* row, RankRow& state, const float* direction, float scale,
                                            float mean_square, float targets, float rate, W width) {
  state.squares += mean_square;
  const float root = __builtin_sqrtf(state.squares);
  const float inverse = 1 / (root + (rate * state.weight_decay * targets));
  const float keep = root * inverse;
  const float move = -rate * scale * inverse;
  const std::int64_t size = width.floats();
#pragma GCC unroll 8
  for (std::int64_t at = 0; at < size; at += kLanes)
    store(row + at, (keep * load(row + at)) + (move * load(direction + at)));
}

template <class W>
void step_rows(const RankTile& tile, const Workspace& work, W width) {
  const std::int64_t stride = width.floats();
  const float per_factor = 1 / static_cast<float>(tile.n_factors);
  const auto mean_square = [&](const float* vector) { return per_factor * dot(vector, vector, width); };
  for (std::int64_t index = 0; index < tile.n_lanes; ++index) {
    const Lane lane = tile.lanes[index];
    float* gradient = work.user_gradients + (index * stride);
    for (std::int64_t round = 0; round < lane.count; ++round) {
      const float* item = tile.item_factors + (lane.targets[round].col * stride);
      add_scaled(gradient, -work.target_slopes[(round * kTileLanes) + index], item, width);
    }
    const std::int32_t user = lane.targets->row;
    step_row(tile.user_factors + (user * stride), tile.users[user], gradient, sign_of(lane), mean_square(gradient),
             static_cast<float>(lane.count), tile.rate, width);
  }
  for (std::int64_t index = 0; index < tile.n_lanes; ++index) {
    const Lane lane = tile.lanes[index];
    const float* user = work.users + (index * stride);
    const float user_square = mean_square(user);
    for (std::int64_t round = 0; round < lane.count; ++round) {
      const std::int32_t item = lane.targets[round].col;
      const float target_slope = work.target_slopes[(round * kTileLanes) + index];
      step_row(tile.item_factors + (item * stride), tile.items[item], user, -target_slope,
               target_slope * target_slope * user_square, 1, tile.rate, width);
    }
  }
  for (std::int64_t rival = 0; rival < tile.n_rivals; ++rival) {
    const std::int32_t item = tile.rivals[rival];
    const float* gradient = work.rival_gradients + (rival * stride);
    step_row(tile.item_factors + (item * stride), tile.items[item], gradient, 1, mean_square(gradient), 0, tile.rate,
             width);
  }
}

template <class W>
double step_tile_of(const RankTile& tile, W width) {
  const std::int64_t stride = tile.stride;
  const std::int64_t n_rivals = tile.n_rivals;
  const std::int64_t padded_cols = (tile.n_lanes + kLineFloats - 1) / kLineFloats * kLineFloats;
  const Workspace work(tile.scratch, n_rivals, stride);
  gather(tile, work, width);
  for (std::int64_t at = 0; at < stride; ++at) {
    for (std::int64_t lane = tile.n_lanes; lane < padded_cols; ++lane)
      work.users_transposed[(at * kTileLanes) + lane] = 0;
  }
  multiply({work.rivals, stride, 1, work.users_transposed, kTileLanes, work.slopes, kTileLanes, n_rivals, padded_cols,
            tile.n_factors, false});
  double loss = 0;
  for (std::int64_t first = 0; first < tile.n_lanes; first += kLanes) {
    loss += tile.objective.loss == PairLoss::kHinge ? differentiate<HingePairs>(tile, work, first, width)
                                                    : differentiate<LogisticPairs>(tile, work, first, width);
  }

  if (n_rivals > kMaxDenseRivals) {
    sparse_gradients(tile, work, width);
  } else {
    dense_gradients(tile, work);
  }
  step_rows(tile, work, width);
  return loss;
}

// The products take most of the time, so only the default lengths have unrolled rows.
inline double step_tile(const RankTile& tile) {
  constexpr std::int64_t kRecommenderStride = 64;
  constexpr std::int64_t kWordRankStride = 112;
  if (tile.stride == kRecommenderStride) return step_tile_of(tile, Width<kRecommenderStride>{kRecommenderStride});
  if (tile.stride == kWordRankStride) return step_tile_of(tile, Width<kWordRankStride>{kWordRankStride});
  return step_tile_of(tile, Width<0>{tile.stride});
}

// For a single user, the rivals lie across the lanes.
inline double terms(const RankTerms& terms) {
  const std::int64_t n_rivals = terms.n_rivals;
  float* powers = terms.scratch;
  float* shares = terms.scratch + n_rivals;
  Vec tops = load(terms.rival_scores);
  for (std::int64_t at = kLanes; at < n_rivals; at += kLanes) tops = larger(tops, load(terms.rival_scores + at));
  Vec top = broadcast(tops[0]);
  for (std::int64_t lane = 1; lane < kLanes; ++lane) top = larger(top, broadcast(tops[lane]));
  for (std::int64_t at = 0; at < n_rivals; at += kLanes) {
    store(powers + at, LogisticPairs::of_rival(top, load(terms.rival_scores + at)));
    store(terms.rival_slopes + at, Vec{});
  }
  double loss = 0;
  for (ScoredTarget* target = terms.targets; target < terms.targets + terms.n_targets; ++target) {
    const Vec factor = LogisticPairs::of_target(top, broadcast(target->score));
    RivalSums sums;
    for (std::int64_t at = 0; at < n_rivals; at += kLanes) {
      store(shares + at, LogisticPairs::add(load(powers + at), factor, load(terms.rival_weights + at), sums));
    }
    const float rank = 1 + without_self(broadcast(sum(sums.rank_bound)), broadcast(target->own_weight))[0];
    const float scale = target->weight / (kLn2 * rank);
    loss += target->weight * (__builtin_log2f(rank) + LogisticPairs::excess(top, broadcast(target->score))[0]);
    target->slope = -scale * sum(sums.slope);
    add_scaled(terms.rival_slopes, scale, shares, Width<0>{n_rivals});
  }
  return loss;
}

}  // namespace robirank

inline constexpr RoBiRankKernels kRoBiRankKernels{robirank::tile_scratch_floats, robirank::step_tile, robirank::terms,
                                                  robirank::transform_one};

}  // namespace
}  // namespace parlearn::kernels
