#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "kernels/coordinate_api.hpp"
#include "linear/lasso/column_space.hpp"

namespace parlearn::detail {

/// X' S X over some features, to which more can be added. An image has a correlation for each, in order of arrival.
class GramSpace final : public ColumnSpace {
 public:
  explicit GramSpace(std::int64_t n_features);

  [[nodiscard]] const std::vector<std::int32_t>& members() const { return members_; }
  [[nodiscard]] bool holds(std::int32_t feature) const { return slots_[feature] >= 0; }
  [[nodiscard]] double entry(std::int32_t first, std::int32_t second) const {
    return row(slots_[first])[slots_[second]];
  }

  /// Adds features, and returns the whole matrix. The caller fills in their rows and columns.
  MatrixView<double> add_features(const std::vector<std::int32_t>& features);
  void clear();

  [[nodiscard]] std::int64_t length() const override { return static_cast<std::int64_t>(members_.size()); }
  [[nodiscard]] ColumnPlace place(std::int32_t feature) const override { return {slots_[feature], length()}; }
  [[nodiscard]] double dot(const ColumnPlace& column, const double* image) const override {
    return image[column.start];
  }
  void add(const ColumnPlace& column, double scale, double* image) const override;
  [[nodiscard]] double squared_norm(Span<const Coordinate> columns, const double* image) const override;
  void correlate(Span<Coordinate> columns, const double* image, Run& run) const override;

 private:
  [[nodiscard]] const double* row(std::int64_t slot) const { return values_.data() + (slot * capacity_); }

  const kernels::CoordinateKernels& kernels_;
  std::vector<std::int32_t> slots_;  // by feature; -1 for one that is no member
  std::vector<std::int32_t> members_;
  Buffer<double> values_;
  std::int64_t capacity_ = 0;
};

/// Makes room for `needed` rows and columns in a square of `capacity`, keeping the first `used`.
void grow_square(Buffer<double>& values, std::int64_t& capacity, std::int64_t used, std::int64_t needed);

}  // namespace parlearn::detail
