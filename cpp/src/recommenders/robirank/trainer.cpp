#include "recommenders/robirank/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "ranks/ranks.hpp"
#include "recommenders/factor_models/trained_rows.hpp"
#include "recommenders/robirank/grid_shape.hpp"
#include "recommenders/robirank/settings.hpp"
#include "recommenders/robirank/targets.hpp"

namespace parlearn::detail {
namespace {

constexpr double kStartDeviation = 0.03;
constexpr float kInitialAccumulator = 1e-3F;
constexpr double kMaxStableLearningRate = 2;
constexpr std::int64_t kMaxDraws = 384;

// Drawing one item in 40 tells a target's rank to within about 40 places. The cap keeps a pass linear in the pairs.
std::int64_t choose_draws(std::int64_t n_items) { return std::clamp<std::int64_t>(n_items / 40, 128, kMaxDraws); }

void initialize_row_states(Span<const std::int32_t> counts, const std::vector<std::uint8_t>& warm,
                           const RoBiRankOptions& resolved, Buffer<kernels::RankRow>& states, Run& run) {
  // About what a long run adds up for each target. A short warm run gets more, so that it is like that run's end.
  const double warm_squares = 100.0 / resolved.max_iter.value();
  run.for_ranges(counts.size(), 1 << 14, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const double earlier = !warm.empty() && warm[row] != 0 ? warm_squares * (counts[row] + 1.0) : 0;
      states[row] = {kInitialAccumulator + static_cast<float>(earlier), weight_decay_of(resolved, counts[row]), 0};
    }
  });
}

TiledSgd plan_sgd(const Csr& events, const Csr& targets, double targets_per_user, std::int64_t n_factors, Run& run) {
  Strata strata(total_column_sizes(events, run));
  const GridShape shape = choose_strata_shape(targets, targets_per_user, strata.n_items(), run.ranks());
  const TiledSgd::Plan plan{{}, shape, choose_draws(strata.n_items()), n_factors};
  return {events.rows, std::move(strata), plan, run};
}

}  // namespace

Factors robirank_start(const Csr& events, const RoBiRankOptions& options, Run& run) {
  return random_factors(events, options.n_factors, kStartDeviation, options.random_state, run);
}

RoBiRankTrainer::RoBiRankTrainer(const Csr& events, const RoBiRankOptions& resolved, Run& run,
                                 Span<const float> recency)
    : run_(run),
      events_(events),
      recency_(recency),
      user_scales_(user_scales_of(events, recency, run)),
      confidence_(confidence_of(resolved)),
      targets_(targets_of(events, recency, user_scales_, confidence_, run)),
      user_counts_(row_sizes(targets_)),
      item_counts_(total_column_sizes(targets_, run)),
      n_targets_(static_cast<double>(run.ranks().sum(targets_.size()))),
      targets_per_user_(n_targets_ / static_cast<double>(run.ranks().sum(count_trained(user_counts_)))),
      sgd_(plan_sgd(events, targets_, targets_per_user_, resolved.n_factors, run)) {}

double RoBiRankTrainer::bytes(double n_rows, double n_events, std::int64_t n_factors, int threads) {
  return (8 * n_events) + TiledSgd::bytes(n_rows, n_events, kMaxDraws, n_factors, threads);
}

double RoBiRankTrainer::typical_count() const {
  return std::sqrt(targets_per_user_ * (n_targets_ / static_cast<double>(count_trained(item_counts_))));
}

void RoBiRankTrainer::start(const RoBiRankOptions& resolved, const WarmRows& warm, Factors& factors) {
  settled_ = resolved;
  passes_done_ = 0;
  if (std::exchange(confidence_, confidence_of(resolved)) != confidence_of(resolved)) {
    targets_ = {};
    targets_ = targets_of(events_, recency_, user_scales_, confidence_, run_);
  }
  initialize_row_states(user_counts_, warm.users, resolved, sgd_.user_states(), run_);
  for (std::size_t user = 0; user < user_scales_.size(); ++user) {
    kernels::RankRow& row = sgd_.user_states()[static_cast<std::int64_t>(user)];
    row.squares *= user_scales_[user] * user_scales_[user];
    row.weight_decay *= user_scales_[user];
  }
  initialize_row_states(item_counts_, warm.items, resolved, sgd_.item_states(), run_);
  sgd_.start(factors);
}

StateTables RoBiRankTrainer::tables() {
  static_assert(offsetof(kernels::RankRow, squares) == 0);
  const auto squares = [](Buffer<kernels::RankRow>& rows) {
    return MatrixView<float>(reinterpret_cast<float*>(rows.data()), rows.size(), 1,
                             sizeof(kernels::RankRow) / sizeof(float));
  };
  return {{"squares", true, squares(sgd_.user_states())}, {"squares", false, squares(sgd_.item_states())}};
}

double RoBiRankTrainer::pass() {
  if (sgd_.n_items() < 2) return 0;  // nothing to rank
  const double loss = sgd_.pass(targets_, settled_.random_state, settled_.learning_rate.value(), passes_done_,
                                settled_.max_iter.value()) /
                      n_targets_;
  ++passes_done_;
  check_loss(loss);
  return loss;
}

void RoBiRankTrainer::check_loss(double loss) const {
  // Equal scores cost log2(n), so this is ranks twice as bad as no model's. Usual steps can get there for a pass on a
  // handful of items or from a warm start, but they recover.
  const double worst = std::log2(static_cast<double>(sgd_.n_items())) + 1;
  if (std::isfinite(loss) && (loss <= worst || settled_.learning_rate.value() <= kMaxStableLearningRate)) return;
  throw_diverged(settled_.learning_rate.value(), with_default_values({}).learning_rate.value());
}

}  // namespace parlearn::detail
