#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/robirank.hpp"
#include "recommenders/factor_models/checkpoints.hpp"
#include "recommenders/implicit_feedback/confidence.hpp"
#include "recommenders/implicit_feedback/factors.hpp"
#include "recommenders/robirank/tiled_sgd.hpp"

namespace parlearn::detail {

Factors robirank_start(const Csr& events, const RoBiRankOptions& options, Run& run);

/// Runs of TiledSgd on a recommender's events. All but bytes and typical_count is collective.
class RoBiRankTrainer {
 public:
  /// Of the resolved options, it takes those that stay the same in every run: n_factors and the seed.
  /// `recency` is as in ImplicitTask. It and the events must outlive the trainer.
  RoBiRankTrainer(const Csr& events, const RoBiRankOptions& resolved, Run& run, Span<const float> recency = {});

  /// The most memory that it takes.
  static double bytes(double n_rows, double n_events, std::int64_t n_factors, int threads);

  /// The targets of a row: the geometric mean of the users' average and the items'.
  [[nodiscard]] double typical_count() const;

  /// Makes later passes cheaper and noisier, with at most so many negative samples for a tile. Returns the old
  /// number over the new.
  double limit_draws(std::int64_t most) { return sgd_.limit_draws(most); }

  /// Begins a run of resolved.max_iter passes. Warm rows take the short steps of a row that has long been trained.
  /// `factors` must outlive the run, and all ranks must begin with the same items.
  void start(const RoBiRankOptions& resolved, const WarmRows& warm, Factors& factors);

  /// What a run carries from pass to pass, beside the factors.
  [[nodiscard]] StateTables tables();
  /// After start: goes on from the factors and tables that so many passes had left.
  void skip(int passes) { passes_done_ = passes; }

  /// The run's next pass, with steps that fall linearly toward 0 at its end.
  /// Returns the mean loss of a target, without the penalty, or throws DivergenceError.
  double pass();

  /// Call before reading the items' factors: after a pass, each is current on one rank only.
  void share_items() { sgd_.share_items(); }

 private:
  void check_loss(double loss) const;

  Run& run_;
  const Csr& events_;
  Span<const float> recency_;
  std::vector<float> user_scales_;
  Confidence confidence_;  // of the targets' weights
  Csr targets_;
  Buffer<std::int32_t> user_counts_;
  Buffer<std::int32_t> item_counts_;  // these three over all ranks
  double n_targets_;
  double targets_per_user_;
  TiledSgd sgd_;
  RoBiRankOptions settled_;
  int passes_done_ = 0;
};

}  // namespace parlearn::detail
