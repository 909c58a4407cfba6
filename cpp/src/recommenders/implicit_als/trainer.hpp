#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "events/distributed_transpose.hpp"
#include "kernels/implicit_als_api.hpp"
#include "recommenders/implicit_als/row_tasks.hpp"
#include "recommenders/implicit_als/settings.hpp"
#include "recommenders/implicit_feedback/factors.hpp"

namespace parlearn::detail {

/// Passes of implicit ALS over one set of events: all users against fixed items, then the reverse.
/// It is collective. A rank solves its own users and a range of the items, and every call leaves it all the items.
class AlsTrainer {
 public:
  /// `recency` is as in ImplicitTask. It and the events must outlive the trainer.
  AlsTrainer(const Csr& events, Span<const float> recency, const ImplicitAlsOptions& options, Run& run);

  /// Must come before the first pass. Throws std::invalid_argument if float32 cannot hold the confidences.
  void set_objective(const AlsObjective& objective);

  /// Prepares random factors, of which some may have been replaced by an earlier model's, for the first pass.
  void start(Factors& factors, const WarmRows& warm);

  /// Runs pass number `done`, counted from 0, of `passes`. Returns the objective after it, divided by the objective
  /// with all factors at 0.
  double pass(Factors& factors, int done, int passes);

  /// A pass reuses the items' Gram matrix from the one before. Call this before giving it other factors.
  void forget_factors() { item_gram_.clear(); }

  static double bytes(double n_rows, double n_events, std::int64_t n_factors, RowMethod method, int threads);

 private:
  /// The events of this rank's users, or of its items.
  struct Side {
    Side(const Csr& rows, Span<const float> rows_recency, const Csr& columns, std::int64_t n_factors, RowMethod method,
         Run& run);

    const Csr& events;
    Span<const float> recency;
    double n_partners;
    RowTasks tasks;
    Buffer<float> weights;      ///< Of each event, from AlsObjective::weight.
    Buffer<float> frequencies;  ///< Of each row, from AlsObjective::frequency.
  };

  double compute_weights(Side& side) const;
  double half_pass(const Side& side, Factors& factors, kernels::ImplicitCgOptions cg_options,
                   Span<const std::uint8_t> skipped, bool rescale, double off_diagonal_tolerance);

  Run& run_;
  RowMethod method_;
  std::uint64_t seed_;
  DistributedTranspose by_item_;
  Buffer<float> recency_by_item_;
  Side users_;
  Side items_;
  AlsObjective objective_{};
  double loss_at_zero_ = 0;
  std::vector<double> item_gram_;  ///< Empty unless the last half pass computed it.
};

}  // namespace parlearn::detail
