#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "core/sparse.hpp"
#include "kernels/robirank_api.hpp"
#include "parlearn/robirank.hpp"
#include "ranking/factors.hpp"
#include "ranking/robirank/strata.hpp"
#include "recommend/checkpoints.hpp"
#include "schedule/block_grid.hpp"
#include "schedule/travelling_columns.hpp"

namespace parlearn::detail {

Factors robirank_start(const Csr& events, const RoBiRankOptions& options, Run& run);

/// Tiled SGD on the ranking loss under the stratified schedule. The bits do not depend on the threads.
/// Under several ranks, users stay and the groups of items travel. All but bytes and typical_count is collective.
class RoBiRankTrainer {
 public:
  /// Of the settled options, it takes those that stay the same in every run: n_factors, confidence and the seed.
  RoBiRankTrainer(const Csr& events, const RoBiRankOptions& settled, Run& run);

  /// The most memory that it takes.
  static double bytes(double n_rows, double n_events, std::int64_t n_factors, int threads);

  /// The anchors of a row: the geometric mean of the users' average and the items'.
  [[nodiscard]] double typical_count() const;

  /// Begins a run of settled.max_iter passes. Warm rows take the short steps of a row that has long been trained.
  /// `factors` must outlive the run, and all ranks must begin with the same items.
  void start(const RoBiRankOptions& settled, const WarmRows& warm, Factors& factors);

  /// What a run carries from pass to pass, beside the factors.
  [[nodiscard]] StateTables tables();
  /// After start: goes on from the factors and tables that so many passes had left.
  void skip(int passes) { passes_done_ = passes; }

  /// The run's next pass, with steps that fall linearly toward 0 at its end.
  /// Returns the mean loss of an anchor, without the penalty, or throws DivergenceError.
  double pass();

  /// Call before reading the items' factors: after a pass, each is current on one rank only.
  void share_items() { travelling_.share(); }

 private:
  struct alignas(64) Worker {
    std::vector<kernels::Lane> lanes;
    Rivals rivals;
    Buffer<float> scratch;
  };

  double visit(Span<const Entry> block, std::int32_t group, Random random, int thread);
  void check_loss(double loss) const;

  Run& run_;
  Csr anchors_;
  Buffer<std::int32_t> user_counts_;
  Buffer<std::int32_t> item_counts_;  // these three over all ranks
  double n_anchors_;
  double anchors_per_user_;
  Strata strata_;
  GridShape shape_;
  std::int64_t draws_;
  Buffer<kernels::RankRow> users_;
  Buffer<kernels::RankRow> items_;
  TravellingColumns travelling_;
  std::vector<Worker> workers_;
  RoBiRankOptions settled_;
  Factors* factors_ = nullptr;
  int passes_done_ = 0;
};

}  // namespace parlearn::detail
