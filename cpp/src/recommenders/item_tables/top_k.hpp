#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {

/// A score and an id in one word, which is greater for the higher score, and then for the lower id, with
/// negative ids after all others.
class ScoredId {
 public:
  ScoredId() = default;
  ScoredId(std::int32_t id, float score) {
    std::uint32_t bits = 0;
    score += 0.0F;  // -0 becomes 0
    std::memcpy(&bits, &score, sizeof bits);
    bits ^= (bits & kSign) != 0 ? ~0U : kSign;
    key_ = (std::uint64_t{bits} << 32U) | ~static_cast<std::uint32_t>(id);
  }

  [[nodiscard]] std::int32_t id() const { return static_cast<std::int32_t>(~static_cast<std::uint32_t>(key_)); }
  [[nodiscard]] float score() const {
    auto bits = static_cast<std::uint32_t>(key_ >> 32U);
    bits ^= (bits & kSign) != 0 ? kSign : ~0U;
    float score = 0;
    std::memcpy(&score, &bits, sizeof score);
    return score;
  }
  bool operator>(ScoredId other) const { return key_ > other.key_; }

 private:
  static constexpr std::uint32_t kSign = 1U << 31U;
  std::uint64_t key_ = 0;
};

/// The k best of a stream of distinct ids, in any order of arrival. It gathers 2k, keeps the better half, and then
/// turns away whatever is below the worst of those.
class TopK {
 public:
  static constexpr float kAnyFinite = std::numeric_limits<float>::lowest();
  static constexpr float kPositive = std::numeric_limits<float>::min();

  /// Starts a list of k >= 1. Scores below `floor` are left out.
  void reset(std::int64_t k, float floor) {
    k_ = k;
    threshold_ = floor;
    kept_.clear();
  }

  /// A score below this cannot join the list.
  [[nodiscard]] float threshold() const { return threshold_; }

  void offer(std::int32_t id, float score) {
    if (!(score >= threshold_)) return;
    kept_.emplace_back(id, score);
    if (static_cast<std::int64_t>(kept_.size()) / 2 >= k_) shrink();
  }

  /// Calls visit(i) for every i below `count` whose score may join the list. It reads whole cache lines.
  template <class Visit>
  void scan(const float* scores, std::int64_t count, const Visit& visit) const {
    std::array<std::int32_t, kernels::kMaxFound> found;  // NOLINT(*-member-init)
    for (std::int64_t done = 0; done < count;) {
      const kernels::FoundPlaces step = kernels_->find_at_least(scores, done, count, threshold_, found.data());
      for (std::int64_t at = 0; at < step.count && found[at] < count; ++at) visit(found[at]);
      done = step.end;
    }
  }

  /// Offers scores[i] as id i, for every i below `count`. It reads whole cache lines.
  void offer_all(const float* scores, std::int64_t count) {
    scan(scores, count, [&](std::int32_t id) { offer(id, scores[id]); });
  }

  /// Each of these ends the list, which lasts until the next reset.
  const std::vector<ScoredId>& unordered();
  const std::vector<ScoredId>& best_first();
  const std::vector<ScoredId>& by_id();

 private:
  void shrink();

  const kernels::DenseKernels* kernels_ = kernels::active().dense;
  std::int64_t k_ = 1;
  float threshold_ = kAnyFinite;
  std::vector<ScoredId> kept_;
};

}  // namespace parlearn::detail
