#pragma once
#include <cstdint>
#include <vector>

#include "cluster/kmeans_state.hpp"
#include "cluster/nearest.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// Mini-batch k-means (Sculley, 2010): c = (count * c + the batch's sum) / (count + the batch's weight).
class BatchLearner {
 public:
  struct Step {
    double loss = 0;   ///< The batch's mean cost, before the centres moved.
    double shift = 0;  ///< The sum of their squared moves.
  };

  /// With `uses_weights` false every row counts once, as suits batches that were drawn by weight.
  BatchLearner(const Points& points, const MiniBatchKMeansOptions& options, std::int64_t batch_size, bool uses_weights,
               Centers& centers, StreamState& stream, Run& run);

  Step learn(const RowList& batch);
  /// Brings the centres up to date, after the last batch.
  void finish();
  /// Labels every row and returns the inertia. Call finish() first.
  double label_all(std::vector<std::int32_t>& labels);

 private:
  [[nodiscard]] double weight(std::int64_t row) const { return uses_weights_ ? points_.weight(row) : 1; }
  void flush();
  void initialize_pending_centers(const RowList& batch);
  void group_by_center(const RowList& batch);
  double move_center(std::int32_t slot, std::vector<double>& scratch);
  void reassign_small_clusters(const RowList& batch);

  const Points& points_;
  const MiniBatchKMeansOptions& options_;
  bool uses_weights_;
  Centers& centers_;
  StreamState& stream_;
  Run& run_;
  bool sparse_updates_;  ///< Sparse rows change a centre only in their own columns.
  NearestCenter nearest_;
  std::vector<std::int32_t> moved_;  ///< The centres that the batch moves.
  std::vector<std::uint8_t> stale_;  ///< By slot: has it changed since `nearest_` last saw it?
  std::vector<std::int32_t> refreshed_;
  std::vector<std::int32_t> labels_;
  std::vector<double> costs_;
  // The batch's rows and weights by centre: those of slot s end at ends_[s], and number sizes_[s].
  std::vector<std::int32_t> rows_;
  std::vector<double> weights_;
  std::vector<std::int64_t> ends_;
  std::vector<std::int64_t> sizes_;
  std::vector<std::vector<double>> scratch_;
};

}  // namespace parlearn::detail
