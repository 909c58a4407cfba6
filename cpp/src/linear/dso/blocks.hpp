#pragma once
// One epoch of DSO: the update of each entry, under the block schedule.
#include <cstdint>
#include <optional>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"
#include "schedule/distributed_columns.hpp"
#include "schedule/packed_grid.hpp"

namespace parlearn::detail::dso {

/// How far a variable has moved in this epoch, and how each of its entries x moves it:
///   change = decay * change + drift + coupling * x * (the change of the entry's other variable).
/// `drift` is one entry's share of the exact gradient at the epoch's start. So the noise of the updates dies away with
/// the changes (Balamurugan and Bach, 2016), and steps need not shrink.
struct UpdateRule {
  double change;
  double decay;
  double drift;
  double coupling;
};

struct BoundedUpdateRule {
  UpdateRule rule;
  double lowest;
  double highest;
};

/// The entries of a rank's rows. Sparse ones are copied into a grid, and dense ones are read in place.
/// The constant feature, if there is one, is a last band of its own. The constructor and sweep() are collective.
class Blocks {
 public:
  Blocks(const FeatureMatrix& features, double constant, std::uint64_t seed, Run& run);

  /// Counts of entries, the constant's included. Columns count those of all ranks.
  [[nodiscard]] double row_size(std::int64_t row) const { return row_sizes_[row] + (constant_ > 0 ? 1.0 : 0.0); }
  [[nodiscard]] double col_size(std::int64_t col) const { return static_cast<double>(col_sizes_[col]); }

  BoundedUpdateRule& dual(std::int64_t row) { return duals_[row]; }
  UpdateRule& weight(std::int64_t col) { return weights_[col]; }

  /// Visits every entry once. Afterwards all ranks have the weights' changes.
  void sweep(std::int64_t epoch);

 private:
  void count_entries();
  [[nodiscard]] std::vector<std::int32_t> column_bands() const;
  [[nodiscard]] Span<const std::int32_t> rows_of(std::int32_t row_band) const;
  void visit(std::int32_t row_band, std::int32_t col_band);
  template <class Real>
  void visit_dense(MatrixView<const Real> dense, Span<const std::int32_t> rows, Span<const std::int32_t> cols);

  const FeatureMatrix& features_;
  double constant_;
  std::uint64_t seed_;
  Run& run_;
  bool is_sparse_;
  std::vector<std::int32_t> row_sizes_;
  std::vector<std::int64_t> col_sizes_;
  GridShape shape_;  // less the constant's band
  std::optional<PackedGrid> grid_;
  std::vector<std::int32_t> dense_rows_;  // band after band
  Buffer<BoundedUpdateRule> duals_;
  Buffer<UpdateRule> weights_;
  DistributedColumns columns_;
};

}  // namespace parlearn::detail::dso
