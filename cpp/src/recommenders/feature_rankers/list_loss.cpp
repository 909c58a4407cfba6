#include "recommenders/feature_rankers/list_loss.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr double kLn2 = 0.6931471805599453;
constexpr double kWidestRange = 100;  // of scores whose powers of 2, and their ratios, float can hold

// These two do what their kernels do, for scores of any range, with an exponential for each pair.

double plain_sum_of_logarithms(const std::vector<double>& scores, double sign, double own) {
  double total = 0;
  for (const double score : scores) {
    const double lead = sign * (score - own);
    total += std::max(lead, 0.0) + std::log2(1 + std::exp2(-std::abs(lead)));
  }
  return total;
}

double plain_add_fractions(const std::vector<double>& scores, double sign, double own, double pull, float* slopes) {
  double total = 0;
  for (const double score : scores) {
    const double fraction = 1 / (1 + std::exp2(sign * (own - score)));
    *slopes++ += static_cast<float>(pull * fraction);
    total += fraction;
  }
  return total;
}

}  // namespace

double ListLoss::evaluate(std::int64_t list_length, bool wants_slopes, StopPoll& poll) {
  rival_slopes.assign((rival_scores.size() + kernels::kListStep - 1) / kernels::kListStep * kernels::kListStep, 0);
  // The bounds have a copy for odd places and one for even places, which run side by side.
  std::array<double, 2> lowest{rival_scores[0], rival_scores.back()};
  std::array<double, 2> highest = lowest;
  const auto cover = [&](std::size_t copy, double score) {
    lowest[copy] = std::min(lowest[copy], score);
    highest[copy] = std::max(highest[copy], score);
  };
  for (std::size_t at = 0; at + 1 < rival_scores.size(); at += 2) {
    cover(0, rival_scores[at]);
    cover(1, rival_scores[at + 1]);
  }
  for (const Anchor& anchor : anchors) cover(0, anchor.score);
  lowest_ = std::min(lowest[0], lowest[1]);
  highest_ = std::max(highest[0], highest[1]);
  const double likes = add_terms(1, list_length, wants_slopes, poll);
  return likes + add_terms(-1, list_length, wants_slopes, poll);
}

double ListLoss::add_terms(double sign, std::int64_t list_length, bool wants_slopes, StopPoll& poll) {
  const auto counts = [sign](const Anchor& anchor) { return sign * anchor.weight > 0; };
  if (std::none_of(anchors.begin(), anchors.end(), counts)) return 0;
  const auto n_rivals = static_cast<std::int64_t>(rival_scores.size());
  const auto length = static_cast<std::int64_t>(rival_slopes.size());
  const kernels::ListLossKernels& kernel = kernels::active().list_loss;
  const double highest = sign > 0 ? highest_ : -lowest_;
  const bool has_powers = highest_ - lowest_ <= kWidestRange;
  if (has_powers) {
    powers_.assign(length, 0);
    narrow_powers_.resize(length);
    for (std::int64_t at = 0; at < n_rivals; ++at) powers_[at] = (sign * rival_scores[at]) - highest;
    kernel.powers(powers_.data(), narrow_powers_.data(), length);
    std::fill(powers_.begin() + n_rivals, powers_.end(), 0);
    std::fill(narrow_powers_.begin() + n_rivals, narrow_powers_.end(), 0);
  }

  double loss = 0;
  for (Anchor& anchor : anchors) {
    if (!counts(anchor)) continue;
    if (poll.after(n_rivals)) break;
    const double lag = highest - (sign * anchor.score);
    const double most_bits = 1 + std::min(kWidestRange, lag);  // in range even if the score is NaN
    const double own = std::exp2(-lag);
    const double sum = has_powers ? kernel.sum_of_logarithms(powers_.data(), length, 1 / own, most_bits)
                                  : plain_sum_of_logarithms(rival_scores, sign, anchor.score);
    // Against itself an anchor adds 1 to the sum, and its two slopes cancel.
    const double itself = anchor.is_rival ? 1 : 0;
    const double scale = static_cast<double>(list_length - 1) / (static_cast<double>(n_rivals) - itself);
    const double rank_bound = 1 + (scale * (sum - itself));
    loss += sign * anchor.weight * std::log2(rank_bound);
    if (!wants_slopes) continue;
    const double pull = anchor.weight * scale / (kLn2 * rank_bound);
    float* slopes = rival_slopes.data();
    anchor.slope = -pull * (has_powers ? kernel.add_fractions(narrow_powers_.data(), length, static_cast<float>(own),
                                                              static_cast<float>(pull), slopes)
                                       : plain_add_fractions(rival_scores, sign, anchor.score, pull, slopes));
  }
  return loss;
}

}  // namespace parlearn::detail
