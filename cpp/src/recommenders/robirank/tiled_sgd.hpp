#pragma once
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "kernels/robirank_api.hpp"
#include "recommenders/implicit_feedback/factors.hpp"
#include "recommenders/robirank/strata.hpp"
#include "schedule/block_grid.hpp"
#include "schedule/distributed_columns.hpp"

namespace parlearn::detail {

/// Tiled SGD on a ranking loss under the stratified schedule, for RoBiRank and WordRank. The bits do not depend on the
/// threads. Under several ranks, users stay and the groups of items travel, and start, pass and share_items are
/// collective.
class TiledSgd {
 public:
  struct Plan {
    kernels::RankObjective objective;
    GridShape shape;
    std::int64_t draws;  ///< Of rivals, for each tile.
    std::int64_t n_factors;
  };

  TiledSgd(std::int32_t n_users, Strata strata, const Plan& plan, Run& run);

  /// The most memory that it takes, beside the factors and the targets.
  static double bytes(double n_rows, double n_targets, std::int64_t draws, std::int64_t n_factors, int threads);

  /// The items that take part.
  [[nodiscard]] std::int64_t n_items() const { return strata_.n_items(); }

  /// The caller fills these before a run. With the factors, they are all that one pass leaves to the next.
  [[nodiscard]] Buffer<kernels::RankRow>& user_states() { return users_; }
  [[nodiscard]] Buffer<kernels::RankRow>& item_states() { return items_; }

  /// Lowers the plan's draws for later passes, and returns the old number over the new.
  double limit_draws(std::int64_t most) {
    const std::int64_t before = std::exchange(plan_.draws, std::min(plan_.draws, most));
    return static_cast<double>(before) / static_cast<double>(plan_.draws);
  }

  /// Begins a run, which `factors` must outlive. All ranks must begin with the same items.
  void start(Factors& factors);

  /// Steps once on each target, and returns the sum of their terms over all ranks. Needs two items at least.
  /// Steps fall linearly toward 0 at the end of the run.
  double pass(const Csr& targets, std::uint64_t run_seed, double learning_rate, int passes_done, int n_passes);

  /// Call before reading the items' factors: after a pass, each is current on one rank only.
  void share_items() { item_columns_.allgather(); }

 private:
  struct alignas(64) Worker {
    std::vector<kernels::Lane> lanes;
    Rivals rivals;
    Buffer<float> scratch;
  };

  double visit(Span<const Entry> block, std::int32_t group, Random random, float rate, int thread);

  Run& run_;
  Strata strata_;
  Plan plan_;
  Buffer<kernels::RankRow> users_;
  Buffer<kernels::RankRow> items_;
  DistributedColumns item_columns_;
  std::vector<Worker> workers_;
  Factors* factors_ = nullptr;
};

/// Throws the DivergenceError of a run whose steps were too long.
[[noreturn]] void throw_diverged(double learning_rate, double default_rate);

}  // namespace parlearn::detail
