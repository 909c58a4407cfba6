#pragma once
#include "kernels/exponential.hpp"
#include "kernels/simd.hpp"
#include "kernels/topics_api.hpp"
#include "kernels/topics_gibbs.hpp"

namespace parlearn::kernels {
namespace {
namespace topics {

template <std::int64_t Rows>
[[gnu::always_inline]] inline void add_responsibilities(const TopicResponsibilities& step, std::int64_t first) {
  const float* rows[Rows];
  Vec dots[Rows] = {};
  for (std::int64_t row = 0; row < Rows; ++row) rows[row] = step.table + (step.words[first + row] * step.stride);
  for (std::int64_t at = 0; at < step.stride; at += kLanes) {
    for (std::int64_t row = 0; row < Rows; ++row) dots[row] += load(rows[row] + at) * load(step.theta + at);
  }
  float weights[Rows];
  for (std::int64_t row = 0; row < Rows; ++row) {
    step.norms[first + row] = sum(dots[row]);
    weights[row] = step.counts[first + row] / step.norms[first + row];
  }
  for (std::int64_t at = 0; at < step.stride; at += kLanes) {
    Vec sums = load(step.sums + at);
    for (std::int64_t row = 0; row < Rows; ++row) sums += weights[row] * load(rows[row] + at);
    store(step.sums + at, sums);
  }
}

inline void responsibilities(const TopicResponsibilities& step) {
  for (std::int64_t at = 0; at < step.stride; at += kLanes) store(step.sums + at, Vec{});
  std::int64_t first = 0;
  for (; first + 4 <= step.size; first += 4) add_responsibilities<4>(step, first);
  for (; first < step.size; ++first) add_responsibilities<1>(step, first);
}

// digamma(x) - log(x + 3), by the recurrence and the asymptotic series.
inline Vec digamma_remainder(Vec x) {
  const Vec inverse = 1 / (x + 3);
  const Vec square = inverse * inverse;
  const Vec series = (0.5F * inverse) + (square * ((1.0F / 12) - (square * ((1.0F / 120) - (square * (1.0F / 252))))));
  return -(series + (1 / x) + (1 / (x + 1)) + (1 / (x + 2)));
}

inline void topic_weights(const float* gamma, float* theta, std::int64_t size, float least) {
  Vec most{};
  std::int64_t whole = 0;
  for (; whole + kLanes <= size; whole += kLanes) most = larger(most, load(gamma + whole));
  float largest = 0;
  for (int lane = 0; lane < kLanes; ++lane) largest = larger(largest, most[lane]);
  for (; whole < size; ++whole) largest = larger(largest, gamma[whole]);
  const Vec remainder = digamma_remainder(broadcast(largest));
  const float scale = 1 / (largest + 3);
  for (std::int64_t at = 0; at < size; at += kLanes) {
    const Vec x = smaller(load(gamma + at), broadcast(largest));
    const Vec power = smaller(1.442695041F * (digamma_remainder(x) - remainder), Vec{});
    store(theta + at, larger((x + 3) * scale * exp2(power), broadcast(least)));
  }
}

}  // namespace topics

inline constexpr TopicKernels kTopicKernels = {gibbs::kScanWidth, gibbs::sample, topics::responsibilities,
                                               topics::topic_weights};

}  // namespace
}  // namespace parlearn::kernels
