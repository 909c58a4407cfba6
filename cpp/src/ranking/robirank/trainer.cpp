#include "ranking/robirank/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <sstream>

#include "core/ranks.hpp"
#include "kernels/dispatch.hpp"
#include "parlearn/errors.hpp"
#include "ranking/robirank/anchors.hpp"
#include "ranking/robirank/settings.hpp"
#include "ranking/robirank/shape.hpp"
#include "schedule/block_schedules.hpp"
#include "schedule/ring.hpp"

namespace parlearn::detail {
namespace {

constexpr double kStartDeviation = 0.03;
constexpr float kFirstSquares = 1e-3F;
constexpr double kLongestUsualStep = 2;
constexpr double kLongestStep = 1e6;  // diverges for certain, and yet stays finite
constexpr std::int64_t kMostDraws = 384;

// Drawing one item in 40 tells an anchor's rank to within about 40 places. The cap keeps a pass linear in the pairs.
std::int64_t choose_draws(std::int64_t n_items) { return std::clamp<std::int64_t>(n_items / 40, 128, kMostDraws); }

// Cuts each user's likes, and dislikes, into the fewest lanes of nearly equal length.
void cut_into_lanes(Span<const Entry> block, std::vector<kernels::Lane>& lanes) {
  lanes.clear();
  for (const Entry* first = block.begin(); first != block.end();) {
    const Entry* end = std::find_if(first, block.end(), [&](const Entry& entry) {
      return entry.row != first->row || (entry.value < 0) != (first->value < 0);
    });
    for (std::int64_t parts = (end - first + kernels::kLaneAnchors - 1) / kernels::kLaneAnchors; parts > 0; --parts) {
      lanes.push_back({first, (end - first) / parts});
      first += lanes.back().count;
    }
  }
}

void start_rows(Span<const std::int32_t> counts, const std::vector<std::uint8_t>& warm, const RoBiRankOptions& settled,
                Buffer<kernels::RankRow>& states, Run& run) {
  // About what a long run adds up for each anchor. A short warm run gets more, so that it is like that run's end.
  const double warm_squares = 100.0 / settled.max_iter.value();
  run.for_ranges(counts.size(), 1 << 14, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const double earlier = !warm.empty() && warm[row] != 0 ? warm_squares * (counts[row] + 1.0) : 0;
      states[row] = {kFirstSquares + static_cast<float>(earlier), shrink_of(settled, counts[row]), 0};
    }
  });
}

std::int64_t count_nonzero(Span<const std::int32_t> counts) {
  return counts.size() - std::count(counts.begin(), counts.end(), 0);
}

}  // namespace

Factors robirank_start(const Csr& events, const RoBiRankOptions& options, Run& run) {
  return random_factors(events, options.n_factors, kStartDeviation, options.random_state, run);
}

RoBiRankTrainer::RoBiRankTrainer(const Csr& events, const RoBiRankOptions& settled, Run& run)
    : run_(run),
      anchors_(anchors_of(events, confidence_of(settled), run)),
      user_counts_(row_sizes(anchors_)),
      item_counts_(total_column_sizes(anchors_, run)),
      n_anchors_(static_cast<double>(run.ranks().sum(anchors_.size()))),
      anchors_per_user_(n_anchors_ / static_cast<double>(run.ranks().sum(count_nonzero(user_counts_)))),
      strata_(total_column_sizes(events, run)),
      shape_(choose_strata_shape(anchors_, anchors_per_user_, strata_.n_items(), run.ranks())),
      draws_(choose_draws(strata_.n_items())),
      users_(events.rows),
      items_(events.cols),
      travelling_(run),
      workers_(std::min(run.threads(), shape_.row_bands)) {
  const std::int64_t floats = kernels::active().robirank.tile_scratch_floats(draws_, padded(settled.n_factors));
  for (Worker& worker : workers_) worker.scratch = Buffer<float>(floats);
}

double RoBiRankTrainer::bytes(double n_rows, double n_events, std::int64_t n_factors, int threads) {
  constexpr double kRowBytes = sizeof(kernels::RankRow) + 64;  // its state, counts, band and tickets
  constexpr double kAnchorBytes = 8 + sizeof(Entry);
  const double scratch_rows = (2 * kMostDraws) + (3 * kernels::kTileLanes);
  return (n_rows * kRowBytes) + (n_events * kAnchorBytes) +
         (4 * scratch_rows * (static_cast<double>(n_factors) + 64) * threads);
}

double RoBiRankTrainer::typical_count() const {
  return std::sqrt(anchors_per_user_ * (n_anchors_ / static_cast<double>(count_nonzero(item_counts_))));
}

void RoBiRankTrainer::start(const RoBiRankOptions& settled, const WarmRows& warm, Factors& factors) {
  settled_ = settled;
  factors_ = &factors;
  passes_done_ = 0;
  start_rows(user_counts_, warm.users, settled, users_, run_);
  start_rows(item_counts_, warm.items, settled, items_, run_);
  constexpr std::int64_t kFloatBytes = sizeof(float);
  travelling_.start({{factors.items.row(0), kFloatBytes * factors.items.stride(), kFloatBytes * factors.items.cols()},
                     {&items_[0].squares, sizeof(kernels::RankRow), kFloatBytes}});
}

StateTables RoBiRankTrainer::tables() {
  static_assert(offsetof(kernels::RankRow, squares) == 0);
  const auto squares = [](Buffer<kernels::RankRow>& rows) {
    return MatrixView<float>(reinterpret_cast<float*>(rows.data()), rows.size(), 1,
                             sizeof(kernels::RankRow) / sizeof(float));
  };
  return {{"squares", true, squares(users_)}, {"squares", false, squares(items_)}};
}

double RoBiRankTrainer::pass() {
  if (strata_.n_items() < 2) return 0;  // nothing to rank
  const std::uint64_t seed = Random(settled_.random_state, Stream::kRivals, passes_done_).next();
  strata_.deal(shape_.col_bands, seed, run_);
  const BlockGrid grid = BlockGrid::with_col_bands(anchors_, strata_.group_of_item(), shape_, seed, run_);
  std::vector<double> losses(grid.n_blocks());
  const auto visit_block = [&](std::int32_t band, std::int32_t group, int thread) {
    const std::int64_t block = grid.index(band, group);
    losses[block] = visit(grid.block(block), group, Random(seed, Stream::kRivals, block), thread);
  };
  const Random order(seed, Stream::kBlockOrder);
  if (run_.ranks().alone()) {
    visit_in_file(shape_, order, run_, visit_block);
  } else {
    travelling_.deal(strata_.group_of_item(), shape_.col_bands);
    visit_round_ring(travelling_, shape_.row_bands, order, run_, visit_block);
  }
  ++passes_done_;
  const double loss = run_.ranks().sum(std::accumulate(losses.begin(), losses.end(), 0.0)) / n_anchors_;
  check_loss(loss);
  return loss;
}

double RoBiRankTrainer::visit(Span<const Entry> block, std::int32_t group, Random random, int thread) {
  Factors& factors = *factors_;
  Worker& worker = workers_[thread];
  cut_into_lanes(block, worker.lanes);
  random.shuffle(worker.lanes);
  const double cooling = 1 - (static_cast<double>(passes_done_) / settled_.max_iter.value());
  const auto rate = static_cast<float>(cooling * std::min(kLongestStep, settled_.learning_rate.value()));
  const auto n_lanes = static_cast<std::int64_t>(worker.lanes.size());
  double loss = 0;
  for (std::int64_t first = 0; first < n_lanes && !run_.stopping(thread); first += kernels::kTileLanes) {
    kernels::Lane* lanes = worker.lanes.data() + first;
    const std::int64_t count = std::min(kernels::kTileLanes, n_lanes - first);
    std::sort(lanes, lanes + count, [](const kernels::Lane& left, const kernels::Lane& right) {
      return left.count != right.count ? left.count > right.count : left.anchors < right.anchors;
    });
    Rivals& rivals = worker.rivals;
    strata_.draw(group, draws_, items_.data(), rivals);
    loss += kernels::active().robirank.step_tile(
        {lanes, count, rivals.items.data(), rivals.weights.data(), static_cast<std::int64_t>(rivals.items.size()),
         factors.users.row(0), factors.items.row(0), users_.data(), items_.data(), factors.users.stride(),
         factors.users.cols(), rate, worker.scratch.data()});
    Strata::release(rivals, items_.data());
  }
  return loss;
}

void RoBiRankTrainer::check_loss(double loss) const {
  // Equal scores cost log2(n), so this is ranks twice as bad as no model's. Usual steps can get there for a pass on a
  // handful of items or from a warm start, but they recover.
  const double worst = std::log2(static_cast<double>(strata_.n_items())) + 1;
  if (std::isfinite(loss) && (loss <= worst || settled_.learning_rate.value() <= kLongestUsualStep)) return;
  std::ostringstream message;
  message << "training diverged: lower learning_rate from " << settled_.learning_rate.value() << " (the default is "
          << with_fixed_values({}).learning_rate.value() << ")";
  throw DivergenceError(message.str());
}

}  // namespace parlearn::detail
