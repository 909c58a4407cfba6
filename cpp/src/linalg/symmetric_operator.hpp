#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// A symmetric matrix that is known only by its products.
class SymmetricOperator {
 public:
  virtual ~SymmetricOperator() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;

  /// out = A in, with a vector in each column. Both have room to round the columns up to a multiple of 8: the extra
  /// ones may be read and overwritten, and mean nothing.
  virtual void apply(MatrixView<const double> in, MatrixView<double> out, Run& run) const = 0;

  /// Are products rounded to float? That limits the residuals that can be reached.
  [[nodiscard]] virtual bool rounds_to_float() const { return false; }
};

}  // namespace parlearn::detail
