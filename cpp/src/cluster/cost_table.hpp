#pragma once
#include <cstdint>
#include <vector>

#include "cluster/centers.hpp"
#include "cluster/points.hpp"
#include "core/feature_rows.hpp"
#include "kernels/centers_api.hpp"

namespace parlearn::detail {

/// The cost of rows at every centre, in float64, for any metric and storage.
///
/// Dense distances are sums of differences. The others are the row's constant + the centre's + a product, or for
/// sparse Manhattan a sum over the stored columns; where those nearly cancel, the cost is found again term by term.
class CostTable {
 public:
  CostTable(const Points& points, Run& run);

  /// The centres must last, unchanged, for as long as costs are asked for. A spare slot costs infinity.
  void set(const Centers& centers);
  /// After only these centres have changed.
  void refresh(const std::vector<std::int32_t>& slots);

  /// For sparse rows and squared distances: makes a centre keep * itself + sum of share * weight * row, in time that
  /// depends on those rows alone, and returns the length that cosine then divides by. `keep` must be above 1/2 for
  /// cosine, so that the sum cannot vanish, and otherwise above 0. The centre is stored up to a factor until flush().
  /// Different slots may be updated concurrently.
  double update_sparse(Centers& centers, std::int64_t slot, double keep, double share, const RowList& rows,
                       const double* weights);
  /// Multiplies out a centre's factor. The table must then be refreshed before it is used.
  void flush(Centers& centers, std::int64_t slot);

  /// How many rows make a task.
  [[nodiscard]] std::int64_t grain() const;

  /// Calls visit(place in the list, the row's cost at each slot).
  template <class Visit>
  void for_rows(const RowList& list, int thread, const Visit& visit) {
    for (std::int64_t first = 0; first < list.count; first += block_rows_) {
      const RowList block = part_of(list, first, first + block_rows_);
      double* costs = costs_of(block, scratch_[thread]);
      for (std::int64_t at = 0; at < block.count; ++at) visit(first + at, costs + (at * stride_));
    }
  }

 private:
  struct alignas(64) Scratch {
    RowReader reader;
    std::vector<double> values;
    std::vector<std::int32_t> cols;
    std::vector<double> costs;
  };

  void fill(const std::vector<std::int32_t>& slots, std::int64_t first_col, std::int64_t end_col);
  void summarize(std::int64_t slot);
  double* costs_of(const RowList& block, Scratch& scratch) const;
  void sum_sparse(std::int64_t row, Scratch& scratch, double* sums) const;
  void add_constants(std::int64_t row, Scratch& scratch, double* costs) const;
  double cost_by_terms(std::int64_t row, std::int64_t slot, Scratch& scratch) const;

  const Points& points_;
  Run& run_;
  kernels::Term term_;
  bool has_constants_;
  const Centers* centers_ = nullptr;
  std::int64_t stride_ = 0;
  std::int64_t block_rows_ = 0;
  Buffer<double> table_;
  std::vector<double> constants_;
  std::vector<double> factors_;         ///< A centre is its stored values times this.
  std::vector<std::int64_t> supports_;  ///< For each centre, the columns in which a zero costs something.
  std::vector<std::int32_t> spare_;
  std::vector<Scratch> scratch_;
};

}  // namespace parlearn::detail
