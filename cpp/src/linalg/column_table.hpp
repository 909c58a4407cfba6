#pragma once
#include <cstdint>
#include <type_traits>

#include "core/run.hpp"
#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Dense features that somebody else owns, stored column by column, as in a data frame or a Fortran array.
class ColumnTable {
 public:
  /// Each column is `rows` contiguous floats, or doubles.
  ColumnTable(std::int64_t rows, Span<const void* const> columns, bool holds_floats)
      : rows_(rows), columns_(columns), holds_floats_(holds_floats) {}

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return columns_.size(); }

  /// Rows [begin, end), in `count` columns from `first` on. `center` is null, or has a value for each of those.
  [[nodiscard]] kernels::ColumnStrip strip(std::int64_t begin, std::int64_t end, std::int64_t first, std::int64_t count,
                                           const double* center) const {
    return {columns_.data() + first, count, holds_floats_, begin, end, center};
  }

  /// Fills a row-major matrix of the same shape.
  template <class Real>
  void copy_to(MatrixView<Real> out, Run& run) const;

 private:
  std::int64_t rows_;
  Span<const void* const> columns_;
  bool holds_floats_;
};

template <class Real>
const kernels::StripKernels<Real>& strip_kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return kernels::active().dense->floats;
  } else {
    return kernels::active().dense->doubles;
  }
}

}  // namespace parlearn::detail
