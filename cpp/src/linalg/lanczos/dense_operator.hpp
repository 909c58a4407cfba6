#pragma once
#include <cstdint>

#include "linalg/symmetric_operator.hpp"

namespace parlearn::detail::lanczos {

/// A dense matrix that somebody else owns, multiplied in the type Work.
template <class Stored, class Work>
class DenseOperator : public SymmetricOperator {
 public:
  explicit DenseOperator(MatrixView<const Stored> matrix) : matrix_(matrix) {}

  [[nodiscard]] std::int64_t size() const override { return matrix_.rows(); }
  void apply(MatrixView<const double> in, MatrixView<double> out, Run& run) const override;
  [[nodiscard]] bool rounds_to_float() const override { return sizeof(Work) == sizeof(float); }

 private:
  MatrixView<const Stored> matrix_;
};

}  // namespace parlearn::detail::lanczos
