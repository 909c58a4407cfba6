// Synthetic ratings from a biased low-rank model plus noise, rounded to 1 to 5, with log-normal activity of users and
// popularity of items. The constants define the generated data, and are not used by any solver.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "datasets/sampling.hpp"
#include "parlearn/datasets.hpp"
#include "support/random.hpp"

namespace parlearn {
namespace {

using detail::Random;

constexpr int kRank = 32;
constexpr std::int64_t kRatingsPerTask = 1 << 16;

enum class Part : std::uint8_t { kUserActivity, kItemActivity, kUser, kItem, kOrder };

Random stream(std::uint64_t seed, Part part, std::int64_t row = 0) {
  return {seed, detail::Stream::kSynthetic, (static_cast<std::uint64_t>(part) << 32U) + row};
}

std::vector<double> log_normal(std::int64_t count, double sigma, Random random) {
  std::vector<double> weights(count);
  for (double& weight : weights) weight = std::exp(sigma * random.normal());
  return weights;
}

using Factors = std::array<float, kRank>;

// A user's or an item's hidden parameters.
struct LatentParameters {
  double bias = 0;
  Factors factors{};
};

LatentParameters draw_parameters(double bias_deviation, const Factors& deviations, Random& random) {
  LatentParameters latent;
  latent.bias = bias_deviation * random.normal();
  for (int t = 0; t < kRank; ++t) latent.factors[t] = static_cast<float>(deviations[t] * random.normal());
  return latent;
}

// Users and items share these, so that component t of the signal has deviation 0.6 / sqrt(t H), H = sum 1 / t.
Factors factor_deviations() {
  double harmonic = 0;
  for (int t = 1; t <= kRank; ++t) harmonic += 1.0 / t;
  Factors deviations{};
  for (int t = 1; t <= kRank; ++t) deviations[t - 1] = static_cast<float>(std::sqrt(0.6 / std::sqrt(t * harmonic)));
  return deviations;
}

float draw_rating(const LatentParameters& user, const LatentParameters& item, Random& random) {
  const float signal = std::inner_product(user.factors.begin(), user.factors.end(), item.factors.begin(), 0.0F);
  const double rating = 3.55 + user.bias + item.bias + signal + (0.7 * random.normal());
  return static_cast<float>(std::clamp(std::round(rating), 1.0, 5.0));
}

void check_shape(std::int64_t n_users, std::int64_t n_items, std::int64_t n_ratings) {
  if (std::min(n_users, n_items) < 1 || std::max(n_users, n_items) > std::numeric_limits<std::int32_t>::max()) {
    throw std::invalid_argument("n_users and n_items must be from 1 to 2147483647, not " + std::to_string(n_users) +
                                " and " + std::to_string(n_items) + ".");
  }
  if (n_ratings < 1 || n_ratings > n_users * n_items) {
    throw std::invalid_argument("n_ratings must be from 1 to n_users * n_items = " + std::to_string(n_users * n_items) +
                                ", not " + std::to_string(n_ratings) + ".");
  }
}

}  // namespace

Ratings make_ratings(std::int64_t n_users, std::int64_t n_items, std::int64_t n_ratings, std::uint64_t random_state,
                     const RunContext& context) {
  return make_ratings_part(n_users, n_items, n_ratings, 0, 1, random_state, context);
}

Ratings make_ratings_part(std::int64_t n_users, std::int64_t n_items, std::int64_t n_ratings, int part, int n_parts,
                          std::uint64_t random_state, const RunContext& context) {
  check_shape(n_users, n_items, n_ratings);
  if (part < 0 || part >= n_parts) {
    throw std::invalid_argument("part must be at least 0 and below n_parts = " + std::to_string(n_parts) + ", not " +
                                std::to_string(part) + ".");
  }
  const std::int64_t size = (n_ratings - part + n_parts - 1) / n_parts;
  detail::Run run(context);
  const double item_bytes = sizeof(LatentParameters) + 28.0 + (20.0 * run.threads());
  detail::require_memory((12.0 * size) + (24.0 * n_users) + (item_bytes * n_items), "Generating the ratings");

  const Factors deviations = factor_deviations();
  std::vector<LatentParameters> items(n_items);
  run.for_ranges(n_items, 1024, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t item = begin; item < end; ++item) {
      Random random = stream(random_state, Part::kItem, item);
      items[item] = draw_parameters(0.45, deviations, random);
    }
  });
  const std::vector<std::int64_t> offsets =
      detail::apportion(log_normal(n_users, 1.1, stream(random_state, Part::kUserActivity)), n_ratings, n_items);
  const detail::DistinctSampler sampler(log_normal(n_items, 1.7, stream(random_state, Part::kItemActivity)));
  const detail::Shuffle shuffle(n_ratings, stream(random_state, Part::kOrder));

  Ratings ratings{std::vector<std::int32_t>(size), std::vector<std::int32_t>(size), std::vector<float>(size)};
  std::vector<detail::DistinctSampler::Scratch> scratch(run.threads());
  const std::int64_t users_per_task = std::max<std::int64_t>(1, kRatingsPerTask / ((n_ratings / n_users) + kRank));
  run.for_ranges(n_users, users_per_task, [&](std::int64_t begin, std::int64_t end, int thread) {
    for (std::int64_t user = begin; user < end; ++user) {
      Random random = stream(random_state, Part::kUser, user);
      const LatentParameters latent = draw_parameters(0.4, deviations, random);
      sampler.draw(offsets[user + 1] - offsets[user], random, scratch[thread]);
      std::int64_t event = offsets[user];
      for (const std::int32_t item : scratch[thread].drawn) {
        const std::int64_t place = shuffle(event++);
        const float value = draw_rating(latent, items[item], random);
        if (place % n_parts != part) continue;
        const std::int64_t position = place / n_parts;
        ratings.users[position] = static_cast<std::int32_t>(user);
        ratings.items[position] = item;
        ratings.values[position] = value;
      }
    }
  });
  return ratings;
}

}  // namespace parlearn
