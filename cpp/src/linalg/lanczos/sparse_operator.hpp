#pragma once
#include <cstdint>
#include <functional>
#include <vector>

#include "core/memory.hpp"
#include "kernels/krylov_api.hpp"
#include "linalg/symmetric_operator.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail::lanczos {

/// A copy of a matrix's nonzero entries, renumbered breadth-first so that a row's neighbours are near it in memory.
class SparseOperator : public SymmetricOperator {
 public:
  SparseOperator(const FeatureMatrix& matrix, Run& run);

  [[nodiscard]] std::int64_t size() const override { return order_.size(); }
  void apply(MatrixView<const double> in, MatrixView<double> out, Run& run) const override;

  /// Each row's number in the matrix that was given.
  [[nodiscard]] const Buffer<std::int32_t>& order() const { return order_; }
  [[nodiscard]] kernels::SplitRows<double> rows() const {
    return {offsets_.data(), indices_.data(), values_.data(), diagonal_.data()};
  }
  /// The sum of a row's magnitudes off the diagonal, as in Gershgorin's theorem.
  [[nodiscard]] double radius(std::int64_t row) const { return radii_[row]; }
  [[nodiscard]] std::int64_t n_entries() const { return offsets_[size()]; }

  /// The rows are cut into parts of about equal work.
  [[nodiscard]] std::int64_t n_parts() const { return static_cast<std::int64_t>(cuts_.size()) - 1; }
  /// Runs work(part, begin, end) on each. A thread gets mostly the same parts each time, so they stay in its cache.
  void for_parts(Run& run, const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& work) const;

 private:
  Buffer<std::int32_t> order_;
  Buffer<std::int64_t> offsets_;
  Buffer<std::int32_t> indices_;
  Buffer<double> values_;
  Buffer<double> diagonal_;
  Buffer<double> radii_;
  std::vector<std::int64_t> cuts_;
};

}  // namespace parlearn::detail::lanczos
