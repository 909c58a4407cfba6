#include "recommenders/bayesian_mf/pilot_chains.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/pass_log.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/bayesian_mf/sampler.hpp"
#include "recommenders/factorization/validation.hpp"

namespace parlearn::detail {
namespace {

// These were chosen on MovieLens, LIBMF's demo, Bitcoin OTC and random low-rank matrices.
constexpr std::array kStartThresholds{1.0, 0.88, 0.76};
constexpr double kPilotMargin = 0.01;  // the share of the RMSE by which a lower threshold must win
constexpr int kMaxPilotSweeps = 20;
constexpr int kMinPilotSweeps = 8;
constexpr int kSweepsPerPilotSweep = 5;

// Adds the sample's predictions to `sums`, which then hold `count`. Returns the RMSE of their means.
double add_predictions(const RatingSampler& sampler, const std::vector<Entry>& held_out, double unit, int count,
                       std::vector<double>& sums, Run& run) {
  const Side& users = sampler.expected_users();
  const Side& items = sampler.items().rows;
  const auto size = static_cast<std::int64_t>(held_out.size());
  const std::int64_t grain = users.row_grain();
  const double squares = run.sum((size + grain - 1) / grain, [&](std::int64_t task, int /*thread*/) {
    double total = 0;
    for (std::int64_t at = task * grain; at < std::min(size, (task + 1) * grain); ++at) {
      const auto [user, item, rating] = held_out[at];
      const double sample = users.biases[user] + items.biases[item] +
                            wide_dot(users.factors.row(user), items.factors.row(item), items.factors.cols());
      sums[at] = (count > 1 ? sums[at] : 0) + (unit * sample);
      total += std::pow((sums[at] / count) - rating, 2);
    }
    return total;
  });
  return std::sqrt(squares / static_cast<double>(size));
}

}  // namespace

double choose_start_threshold(Csr&& ratings, double unit, const BayesianMfOptions& options, int n_sweeps,
                              std::vector<Progress>& history, Run& run) {
  const int length = std::min(kMaxPilotSweeps, n_sweeps / kSweepsPerPilotSweep);
  if (length < kMinPilotSweeps || ratings.size() < kMinToSplit) return kStartThresholds[0];
  std::vector<Entry> held_out;
  const Csr rest = hold_out(Csr(std::move(ratings)), options.random_state, held_out, run);
  const Baseline baseline = fit_baseline(rest, column_sizes(rest, run), 0, run);
  const int most = static_cast<int>(kStartThresholds.size()) * length;
  int done = 0;
  const auto error_from = [&](double threshold) {
    RatingSampler sampler(rest, baseline, unit, threshold, options, run);
    std::vector<double> sums(held_out.size());
    double error = 0;
    for (int sweep = 1; sweep <= length; ++sweep) {
      const double loss = unit * std::sqrt(sampler.sweep(run));
      error = add_predictions(sampler, held_out, unit, std::max(1, sweep - (length / 4)), sums, run);
      log_pass({"search", ++done, most, 0, loss, error}, history, run);
    }
    return error;
  };
  std::size_t best = 0;
  for (double least = error_from(kStartThresholds[0]); best + 1 < kStartThresholds.size(); ++best) {
    const double error = error_from(kStartThresholds[best + 1]);
    if (error >= (1 - kPilotMargin) * least) break;
    least = error;
  }
  return kStartThresholds[best];
}

}  // namespace parlearn::detail
