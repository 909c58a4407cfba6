// RoBiRank's loss and its derivatives on one list. It takes one power of 2 for each score, not for each pair, unless
// the scores' range is too wide for that.
#include "recommenders/feature_rankers/list_loss.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr double kLn2 = 0.6931471805599453;
constexpr double kMaxScoreRange = 100;  // of scores whose powers of 2, and their ratios, float can hold

// These two do what their kernels do, for scores of any range, with an exponential for each pair.

double unscaled_sum_of_logarithms(const std::vector<double>& scores, double sign, double own) {
  double total = 0;
  for (const double score : scores) {
    const double margin = sign * (score - own);
    total += std::max(margin, 0.0) + std::log2(1 + std::exp2(-std::abs(margin)));
  }
  return total;
}

double unscaled_add_fractions(const std::vector<double>& scores, double sign, double own, double coefficient,
                              float* slopes) {
  double total = 0;
  for (const double score : scores) {
    const double fraction = 1 / (1 + std::exp2(sign * (own - score)));
    *slopes++ += static_cast<float>(coefficient * fraction);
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
  const auto extend_bounds = [&](std::size_t copy, double score) {
    lowest[copy] = std::min(lowest[copy], score);
    highest[copy] = std::max(highest[copy], score);
  };
  for (std::size_t at = 0; at + 1 < rival_scores.size(); at += 2) {
    extend_bounds(0, rival_scores[at]);
    extend_bounds(1, rival_scores[at + 1]);
  }
  for (const Target& target : targets) extend_bounds(0, target.score);
  lowest_ = std::min(lowest[0], lowest[1]);
  highest_ = std::max(highest[0], highest[1]);
  const double likes = add_terms(1, list_length, wants_slopes, poll);
  return likes + add_terms(-1, list_length, wants_slopes, poll);
}

double ListLoss::add_terms(double sign, std::int64_t list_length, bool wants_slopes, StopPoll& poll) {
  const auto has_sign = [sign](const Target& target) { return sign * target.weight > 0; };
  if (std::none_of(targets.begin(), targets.end(), has_sign)) return 0;
  const auto n_rivals = static_cast<std::int64_t>(rival_scores.size());
  const auto length = static_cast<std::int64_t>(rival_slopes.size());
  const kernels::ListLossKernels& kernel = kernels::active().list_loss;
  const double highest = sign > 0 ? highest_ : -lowest_;
  const bool uses_powers = highest_ - lowest_ <= kMaxScoreRange;
  if (uses_powers) {
    powers_.assign(length, 0);
    float_powers_.resize(length);
    for (std::int64_t at = 0; at < n_rivals; ++at) powers_[at] = (sign * rival_scores[at]) - highest;
    kernel.powers(powers_.data(), float_powers_.data(), length);
    std::fill(powers_.begin() + n_rivals, powers_.end(), 0);
    std::fill(float_powers_.begin() + n_rivals, float_powers_.end(), 0);
  }

  double loss = 0;
  for (Target& target : targets) {
    if (!has_sign(target)) continue;
    if (poll.after(n_rivals)) break;
    const double gap_to_top = highest - (sign * target.score);
    const double max_bits = 1 + std::min(kMaxScoreRange, gap_to_top);  // in range even if the score is NaN
    const double own = std::exp2(-gap_to_top);
    const double sum = uses_powers ? kernel.sum_of_logarithms(powers_.data(), length, 1 / own, max_bits)
                                   : unscaled_sum_of_logarithms(rival_scores, sign, target.score);
    // Against itself a target adds 1 to the sum, and its two slopes cancel.
    const double itself = target.is_rival ? 1 : 0;
    const double scale = static_cast<double>(list_length - 1) / (static_cast<double>(n_rivals) - itself);
    const double rank_bound = 1 + (scale * (sum - itself));
    loss += sign * target.weight * std::log2(rank_bound);
    if (!wants_slopes) continue;
    const double coefficient = target.weight * scale / (kLn2 * rank_bound);
    float* slopes = rival_slopes.data();
    target.slope =
        -coefficient * (uses_powers ? kernel.add_fractions(float_powers_.data(), length, static_cast<float>(own),
                                                           static_cast<float>(coefficient), slopes)
                                    : unscaled_add_fractions(rival_scores, sign, target.score, coefficient, slopes));
  }
  return loss;
}

}  // namespace parlearn::detail
