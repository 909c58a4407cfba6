// WordRank (Ji, Yun, Yanardag, Matsushima and Vishwanathan, 2016) on RoBiRank's solver, with words as its users and
// contexts as its items. Each pass trains on a weighted sample of the pairs.
#include "text/word_rank_solver.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/pass_log.hpp"
#include "kernels/dispatch.hpp"
#include "recommenders/robirank/grid_shape.hpp"
#include "recommenders/robirank/tiled_sgd.hpp"
#include "support/message.hpp"
#include "support/option_checks.hpp"
#include "text/cooccurrences.hpp"
#include "text/final_vectors.hpp"
#include "text/pair_sampler.hpp"
#include "text/pair_weights.hpp"

namespace parlearn::detail {
namespace {

using kernels::PairLoss;
using kernels::RankTransform;

constexpr std::array<Choice<PairLoss>, 2> kPairLosses{{{"hinge", PairLoss::kHinge}, {"logistic", PairLoss::kLogistic}}};
constexpr std::array<Choice<RankTransform>, 3> kRankTransforms{
    {{"log", RankTransform::kLog}, {"dcg", RankTransform::kDcg}, {"power", RankTransform::kPower}}};

// Bounds on alpha and beta in rho((S + beta) / alpha), where S bounds a context's rank. Within them, the derivative
// neither overflows nor underflows in float32.
constexpr double kMinOffset = 1e-3;
constexpr double kMaxOffset = 1e9;

// The constants from here on, with the default learning rates and passes, are empirical. The defaults were chosen on
// half of Google's analogies, and on the MEN and MTurk-287 word pairs (docs/benchmarks-words.md).
constexpr std::int64_t kNegativeContexts = 128;
constexpr double kContextSamplingExponent = 0.5;
constexpr double kWordDeviation = 0.005;
// The L2 penalty and AdaGrad's initial accumulator, for gradients of size 1.
constexpr double kWordPenalty = 0.0155;
constexpr double kWordInitialAccumulator = 6e-4;

kernels::RankObjective objective_of(const WordRankOptions& options) {
  return {choose("loss", kPairLosses, options.loss), choose("rank_transform", kRankTransforms, options.rank_transform),
          static_cast<float>(options.alpha), static_cast<float>(options.beta)};
}

double default_learning_rate(const WordRankOptions& options) {
  return objective_of(options).loss == PairLoss::kHinge ? 0.4 : 0.8;
}

// The expected total weight of a pass's sample, which is about its number of pairs. At a seventh of all the pairs,
// scanning them to draw the sample costs about a tenth of the pass.
double sample_weight_per_pass(double n_pairs) { return std::max(n_pairs / 7, std::min(n_pairs, 0x1p18)); }

// Enough passes to train on about 3e7 sampled pairs, within limits.
int choose_word_passes(double weight) { return static_cast<int>(std::clamp(3e7 / weight, 20.0, 100.0)); }

// The gradient's scale, S rho'(S), at a typical rank S of a thirtieth of the vocabulary. The penalty is proportional to
// it, and so has the same effect for every transform, alpha and beta.
double gradient_scale(const kernels::RankObjective& objective, double n_words) {
  const auto rank = static_cast<float>(1 + (n_words / 30));
  return rank / kernels::active().robirank.transform(objective, rank).inverse_slope;
}

// Whole numbers in proportion to the words' weights, and none 0.
std::vector<std::int32_t> popularity_of(const std::vector<double>& weights) {
  const double step = *std::max_element(weights.begin(), weights.end()) / 1e9;
  std::vector<std::int32_t> popularity(weights.size());
  std::transform(weights.begin(), weights.end(), popularity.begin(),
                 [&](double weight) { return 1 + static_cast<std::int32_t>(weight / step); });
  return popularity;
}

// The grid of blocks for RoBiRank's solver. Rare words have few sampled pairs in a pass, so the mean for a word is
// halved: that gives fewer groups of contexts, and keeps the SIMD lanes filled.
GridShape shape_for_words(const Csr& targets, Ranks& ranks) {
  const double targets_per_word = static_cast<double>(ranks.sum(targets.size())) / targets.cols;
  return choose_strata_shape(targets, targets_per_word / 2, targets.cols, ranks);
}

Factors train_factors(Csr pairs, WordRankOptions& options, std::vector<Progress>& history, Run& run) {
  const std::int32_t n_rows = pairs.rows;
  const auto n_words = static_cast<double>(pairs.cols);
  const kernels::RankObjective objective = objective_of(options);
  const std::vector<double> weights = totals_by_word(pairs, run);
  const double pass_weight = sample_weight_per_pass(static_cast<double>(run.ranks().sum(pairs.size())));
  const int passes = options.max_iter.emplace(options.max_iter.value_or(choose_word_passes(pass_weight)));
  const double rate = options.learning_rate.emplace(options.learning_rate.value_or(default_learning_rate(options)));
  const double own_weight = 1.25 * pass_weight / run.ranks().size();
  require_memory((8 * own_weight) + TiledSgd::bytes(0, own_weight, 0, 0, 0), "a pass of WordRank");

  Factors factors = random_factors(pairs, options.n_factors, kWordDeviation, options.random_state, run);
  const double unit = std::accumulate(weights.begin(), weights.end(), 0.0) / pass_weight;
  const PairSampler sampler(std::move(pairs), unit, options.random_state, run);
  TiledSgd sgd(n_rows, Strata(popularity_of(weights), kContextSamplingExponent),
               {objective, shape_for_words(sampler.sample(0), run.ranks()), kNegativeContexts, options.n_factors}, run);
  const double size = gradient_scale(objective, n_words);
  const kernels::RankRow first_state{static_cast<float>(kWordInitialAccumulator * size * size),
                                     static_cast<float>(kWordPenalty * size), 0};
  std::fill(sgd.user_states().begin(), sgd.user_states().end(), first_state);
  std::fill(sgd.item_states().begin(), sgd.item_states().end(), first_state);
  sgd.start(factors);

  const double loss_at_equal_scores =
      kernels::active().robirank.transform(objective, static_cast<float>(n_words - 1)).value;
  for (int done = 0; done < passes; ++done) {
    const double loss = sgd.pass(sampler.sample(done), options.random_state, rate, done, passes) / pass_weight;
    // On a tiny vocabulary even the default rate may not beat equal scores, so only a much larger rate counts as
    // diverged.
    const bool has_diverged =
        done + 1 == passes && loss > loss_at_equal_scores && rate > 4 * default_learning_rate(options);
    if (!std::isfinite(loss) || has_diverged) throw_diverged(rate, default_learning_rate(options));
    log_pass({"fit", done + 1, passes, 0, loss, std::nullopt}, history, run);
  }
  sgd.share_items();
  return factors;
}

}  // namespace

void check_options(const WordRankOptions& options) {
  check_options(static_cast<const CorpusOptions&>(options));
  check_at_least_one("n_factors", static_cast<double>(options.n_factors));
  check_at_least_one("max_iter", options.max_iter);
  check_positive("learning_rate", options.learning_rate);
  check_positive("alpha", options.alpha);
  check_nonnegative("beta", options.beta);
  if (options.alpha < kMinOffset || options.alpha > kMaxOffset) {
    throw OptionError(option("alpha") + " must be from 0.001 to 1e9");
  }
  if (options.beta > kMaxOffset) throw OptionError(option("beta") + " must be at most 1e9");
  if (objective_of(options).transform == RankTransform::kPower && options.beta < kMinOffset) {
    throw OptionError(option("beta") + " must be at least 0.001 with " +
                      option("rank_transform", std::string("power"), "rank_transform='power'") +
                      ", which is infinite at 0");
  }
}

void require_word_rank_memory(double n_words, const WordRankOptions& options, const Run& run) {
  const double width = static_cast<double>(options.n_factors) + kRowPadding;
  // Matrices of factors: two whole ones, and on several ranks the blocks in transit.
  const double sides = 2 + (run.ranks().is_single() ? 0 : 3.0 / run.ranks().size());
  const double whitening = 16 * width * width;
  require_memory((4 * sides * n_words * width) + whitening +
                     TiledSgd::bytes(2 * n_words, 0, kNegativeContexts, options.n_factors, run.threads()),
                 "WordRank with " + option("n_factors", std::to_string(options.n_factors)));
}

Matrix train_word_rank(Csr pairs, WordRankOptions& options, std::vector<Progress>& history, Run& run) {
  const std::vector<double> totals = totals_by_word(pairs, run);
  weigh_pairs(pairs, totals, run);
  return final_vectors(train_factors(std::move(pairs), options, history, run), totals, run);
}

}  // namespace parlearn::detail
