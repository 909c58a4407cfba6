#pragma once
#include <array>
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "kernels/dual_api.hpp"
#include "linear/svm/solution.hpp"

namespace parlearn::detail::svm {

struct alignas(32) LaneValues : std::array<double, kernels::kMaxDualLanes> {};

/// How many classes may share a pass over the rows.
std::int64_t max_lanes(const DataMatrix& rows);

/// The weights of several classes, side by side for each column, so that one read of a sparse row serves them all.
class LaneWeights {
 public:
  LaneWeights(const FeatureMatrix& features, std::int64_t n_lanes);

  [[nodiscard]] std::int64_t row_size(std::int64_t row) const;
  void prefetch(std::int64_t row) const;
  void score(std::int64_t row, LaneValues& scores) const;
  void add(std::int64_t row, const LaneValues& scales);
  [[nodiscard]] double at(std::int64_t col, std::int64_t lane) const { return values_[(col * lanes_->width) + lane]; }

 private:
  [[nodiscard]] kernels::DualRow sparse_row(std::int64_t row) const;

  const FeatureMatrix& features_;
  const SparseView* sparse_;
  const kernels::DualLaneKernels* lanes_;
  Buffer<double> values_;
};

/// |x_i|^2 for each row.
Vector row_squares(const FeatureMatrix& features, Run& run);

}  // namespace parlearn::detail::svm
