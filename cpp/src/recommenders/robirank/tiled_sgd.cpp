#include "recommenders/robirank/tiled_sgd.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

#include "kernels/dispatch.hpp"
#include "parlearn/errors.hpp"
#include "ranks/ranks.hpp"
#include "schedule/block_schedules.hpp"
#include "schedule/ring.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

constexpr double kMaxLearningRate = 1e6;  // diverges for certain, and yet stays finite

// Cuts each user's likes, and dislikes, into the fewest lanes of nearly equal length.
void cut_into_lanes(Span<const Entry> block, std::vector<kernels::Lane>& lanes) {
  lanes.clear();
  for (const Entry* first = block.begin(); first != block.end();) {
    const Entry* end = std::find_if(first, block.end(), [&](const Entry& entry) {
      return entry.row != first->row || (entry.value < 0) != (first->value < 0);
    });
    for (std::int64_t parts = (end - first + kernels::kLaneTargets - 1) / kernels::kLaneTargets; parts > 0; --parts) {
      lanes.push_back({first, (end - first) / parts});
      first += lanes.back().count;
    }
  }
}

}  // namespace

TiledSgd::TiledSgd(std::int32_t n_users, Strata strata, const Plan& plan, Run& run)
    : run_(run),
      strata_(std::move(strata)),
      plan_(plan),
      users_(n_users),
      items_(strata_.group_of_item().size()),
      item_columns_(run),
      workers_(std::min(run.threads(), plan.shape.row_bands)) {
  const std::int64_t floats = kernels::active().robirank.tile_scratch_floats(plan.draws, padded(plan.n_factors));
  for (Worker& worker : workers_) worker.scratch = Buffer<float>(floats);
}

double TiledSgd::bytes(double n_rows, double n_targets, std::int64_t draws, std::int64_t n_factors, int threads) {
  constexpr double kRowBytes = sizeof(kernels::RankRow) + 64;  // its state, counts, band and sampling entries
  const auto scratch_rows = static_cast<double>((2 * draws) + (3 * kernels::kTileLanes));
  return (n_rows * kRowBytes) + (n_targets * sizeof(Entry)) +
         (4 * scratch_rows * (static_cast<double>(n_factors) + 64) * threads);
}

void TiledSgd::start(Factors& factors) {
  factors_ = &factors;
  constexpr std::int64_t kFloatBytes = sizeof(float);
  item_columns_.start({{factors.items.row(0), kFloatBytes * factors.items.stride(), kFloatBytes * factors.items.cols()},
                       {&items_[0].squares, sizeof(kernels::RankRow), kFloatBytes}});
}

double TiledSgd::pass(const Csr& targets, std::uint64_t run_seed, double learning_rate, int passes_done, int n_passes) {
  const std::uint64_t seed = Random(run_seed, Stream::kNegatives, passes_done).next();
  const double rate_scale = 1 - (static_cast<double>(passes_done) / n_passes);
  const auto rate = static_cast<float>(rate_scale * std::min(kMaxLearningRate, learning_rate));
  strata_.partition(plan_.shape.col_bands, seed, run_);
  const BlockGrid grid = BlockGrid::with_col_bands(targets, strata_.group_of_item(), plan_.shape, seed, run_);
  std::vector<double> losses(grid.n_blocks());
  const auto visit_block = [&](std::int32_t band, std::int32_t group, int thread) {
    const std::int64_t block = grid.index(band, group);
    losses[block] = visit(grid.block(block), group, Random(seed, Stream::kNegatives, block), rate, thread);
  };
  const Random order(seed, Stream::kBlockOrder);
  if (run_.ranks().is_single()) {
    visit_pipelined(plan_.shape, order, run_, visit_block);
  } else {
    item_columns_.assign_bands(strata_.group_of_item(), plan_.shape.col_bands);
    visit_dsgd_ring(item_columns_, plan_.shape.row_bands, order, run_, visit_block);
  }
  return run_.ranks().sum(std::accumulate(losses.begin(), losses.end(), 0.0));
}

double TiledSgd::visit(Span<const Entry> block, std::int32_t group, Random random, float rate, int thread) {
  Factors& factors = *factors_;
  Worker& worker = workers_[thread];
  cut_into_lanes(block, worker.lanes);
  random.shuffle(worker.lanes);
  const auto n_lanes = static_cast<std::int64_t>(worker.lanes.size());
  double loss = 0;
  for (std::int64_t first = 0; first < n_lanes && !run_.stopping(thread); first += kernels::kTileLanes) {
    kernels::Lane* lanes = worker.lanes.data() + first;
    const std::int64_t count = std::min(kernels::kTileLanes, n_lanes - first);
    std::sort(lanes, lanes + count, [](const kernels::Lane& left, const kernels::Lane& right) {
      return left.count != right.count ? left.count > right.count : left.targets < right.targets;
    });
    Rivals& rivals = worker.rivals;
    strata_.draw(group, plan_.draws, items_.data(), rivals);
    loss += kernels::active().robirank.step_tile(
        {lanes, count, rivals.items.data(), rivals.weights.data(), static_cast<std::int64_t>(rivals.items.size()),
         factors.users.row(0), factors.items.row(0), users_.data(), items_.data(), factors.users.stride(),
         factors.users.cols(), rate, worker.scratch.data(), plan_.objective});
    Strata::release(rivals, items_.data());
  }
  return loss;
}

void throw_diverged(double learning_rate, double default_rate) {
  std::ostringstream message;
  message << " from " << learning_rate << " (the default is " << default_rate << ")";
  throw ErrorWith<DivergenceError>("training diverged: lower " + option("learning_rate") + message.str());
}

}  // namespace parlearn::detail
