#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cluster/members.hpp"
#include "cluster/sample.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

enum class Seeding : std::uint8_t { kPlusPlus, kRandom, kRandomPartition };

inline constexpr std::array<Choice<Seeding>, 3> kSeedings{
    {{"k-means++", Seeding::kPlusPlus}, {"random", Seeding::kRandom}, {"random_partition", Seeding::kRandomPartition}}};

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007): each centre is the best of `n_trials` rows, by default
/// 2 + ln(count), drawn in proportion to weight times cost. Rows repeat only once none has any cost left.
/// It is for a single process.
std::vector<std::int32_t> plus_plus_rows(const Points& points, std::int64_t count, std::optional<int> n_trials,
                                         Random& random, Run& run);

/// Rows of all ranks, drawn in proportion to weight, which repeat only if too few have any.
std::vector<std::int32_t> random_rows(const Points& points, std::int64_t count, std::uint64_t seed, Run& run);

/// Starting centres, and samples to work on, for rows that may be far more than `count` clusters need.
class Initializer {
 public:
  Initializer(const Points& points, std::int64_t count, std::uint64_t seed, Run& run);

  /// Among ranks, k-means|| stands in for k-means++.
  Centers next(Seeding seeding);
  /// k-means++ by a single process, on a sample if the rows are many.
  std::vector<std::int32_t> plus_plus(std::optional<int> n_trials = std::nullopt);
  /// A coreset (an importance sample for the k-means loss), or null unless the rows are `least_ratio` times as many.
  std::unique_ptr<Sample> sample(std::int64_t size, std::int64_t least_ratio = 4);

 private:
  const Points& points_;
  std::int64_t count_;
  Random random_;
  Run& run_;
  std::optional<CoresetSampler> sampler_;
};

}  // namespace parlearn::detail
