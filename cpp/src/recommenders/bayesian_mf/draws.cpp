#include "recommenders/bayesian_mf/draws.hpp"

#include <array>
#include <cmath>
#include <cstdint>

namespace parlearn::detail {
namespace {

// The ziggurat of Marsaglia and Tsang (2000) covers half of the density with layers of equal area.
constexpr std::uint32_t kZigguratLayers = 256;
constexpr double kTailStart = 3.6541528853610088;
constexpr double kLayerArea = 0.00492867323399;

double bell(double x) { return std::exp(-x * x / 2); }

// Layer i is edges[i] wide, and lies under the density as far as edges[i + 1]. The lowest includes the tail.
struct Ziggurat {
  Ziggurat() {
    edges[0] = static_cast<float>(kLayerArea / bell(kTailStart));
    double edge = kTailStart;
    for (std::uint32_t layer = 1; layer < kZigguratLayers; ++layer) {
      if (layer > 1) edge = std::sqrt(-2 * std::log((kLayerArea / edge) + bell(edge)));
      edges[layer] = static_cast<float>(edge);
      heights[layer] = bell(edge);
    }
    heights[kZigguratLayers] = 1;
  }

  // The low 8 bits choose the layer, and the other 24 a point across it.
  [[nodiscard]] float draw(std::uint32_t bits, Random& random) const {
    const std::uint32_t layer = bits % kZigguratLayers;
    const float x = ((static_cast<float>(bits >> 8U) * 0x1p-23F) - 1) * edges[layer];
    return std::abs(x) < edges[layer + 1] ? x : draw_at_edge(layer, x, random);
  }

  [[nodiscard, gnu::noinline]] float draw_at_edge(std::uint32_t layer, float x, Random& random) const {
    if (layer > 0) {
      const double height = heights[layer] + (random.uniform() * (heights[layer + 1] - heights[layer]));
      return height < bell(x) ? x : static_cast<float>(random.normal());
    }
    while (true) {
      const double beyond = -std::log(1 - random.uniform()) / kTailStart;
      if (-2 * std::log(1 - random.uniform()) > beyond * beyond) {
        return std::copysign(static_cast<float>(kTailStart + beyond), x);
      }
    }
  }

  std::array<float, kZigguratLayers + 1> edges{};
  std::array<double, kZigguratLayers + 1> heights{};
};

}  // namespace

void fill_normal(Span<float> draws, Random& random) {
  static const Ziggurat kZiggurat;
  for (std::int64_t at = 0; at < draws.size(); at += 2) {
    const std::uint64_t bits = random.next();
    draws[at] = kZiggurat.draw(static_cast<std::uint32_t>(bits), random);
    if (at + 1 < draws.size()) draws[at + 1] = kZiggurat.draw(static_cast<std::uint32_t>(bits >> 32U), random);
  }
}

// Marsaglia and Tsang (2000), "A simple method for generating gamma variables".
double draw_gamma(double shape, double rate, Random& random) {
  const double d = shape - (1.0 / 3);
  while (true) {
    const double x = random.normal();
    const double v = std::pow(1 + (x / std::sqrt(9 * d)), 3);
    if (v > 0 && std::log(1 - random.uniform()) < (x * x / 2) + (d * (1 - v + std::log(v)))) return d * v / rate;
  }
}

}  // namespace parlearn::detail
