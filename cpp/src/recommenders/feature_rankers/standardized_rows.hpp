#pragma once
// Features without their units and offsets, which is what the rankers train on.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"
#include "recommenders/feature_rankers/row_groups.hpp"

namespace parlearn::detail {

/// For each column, from its deviations x from the mean of each group.
struct ColumnScales {
  [[nodiscard]] bool varies() const {
    return std::any_of(factors.begin(), factors.end(), [](double factor) { return factor > 0; });
  }

  std::vector<double> means;  ///< Over all the groups.
  /// 1 / spread, or 0 for a constant column. The spread is mean(x^2) / mean(|x|): near the standard deviation for
  /// a bell curve, but 1/2 for any column of zeros and ones, so that a rare category is not blown up.
  std::vector<double> factors;
  std::vector<double> variances;  ///< mean(x^2), once scaled.
};

/// `features` is checked, and `groups` is not empty.
ColumnScales measure_columns(const FeatureMatrix& features, const RowGroups& groups, Run& run);

/// A float copy of the groups' rows, in their order, multiplied by the columns' factors. A column is first centred in
/// each group where every row stores it, which is wherever it can have a large offset. So sparse rows stay sparse.
class StandardizedRows {
 public:
  StandardizedRows(const FeatureMatrix& features, const RowGroups& groups, const std::vector<double>& factors,
                   Run& run);

  [[nodiscard]] std::int64_t stored(std::int64_t begin, std::int64_t end) const {
    return offsets_[end] - offsets_[begin];
  }

  /// Calls visit(column, value). A column may come again with the value 0.
  template <class Visit>
  void for_each(std::int64_t row, const Visit& visit) const {
    const float* values = values_.data() + offsets_[row];
    const std::int64_t size = stored(row, row + 1);
    if (columns_.empty()) {
      for (std::int64_t col = 0; col < size; ++col) visit(col, values[col]);
    } else {
      const std::int32_t* columns = columns_.data() + offsets_[row];
      for (std::int64_t at = 0; at < size; ++at) visit(columns[at], values[at]);
    }
  }

  [[nodiscard]] double dot(std::int64_t row, const double* weights) const;
  /// sums += factor * the row
  void add_to(double* sums, double factor, std::int64_t row) const;

 private:
  std::vector<std::int64_t> offsets_;
  Buffer<std::int32_t> columns_;  ///< Empty for dense rows.
  Buffer<float> values_;
};

}  // namespace parlearn::detail
