#pragma once
// Products with X X' for sparse columns X, for logistic regression.
#include "kernels/logistic_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

template <class Real>
void add_column_products(const RowProductTask task, const Real* values) {
  constexpr std::int64_t kVectors = kSliceOutputs / kDoubleLanes;
  for (std::int64_t col = 0; col < task.count; ++col) {
    const std::int64_t begin = task.offsets[col];
    const std::int64_t end = task.offsets[col + 1];
    Doubles weights[kVectors] = {};
    for (std::int64_t at = begin; at < end; ++at) {
      const double* from = task.in + (task.rows[at] * kSliceOutputs);
      const Doubles value = double{values[at]} - Doubles{};
      __builtin_prefetch(task.sums + (task.rows[at] * kSliceOutputs), 1);
#pragma GCC unroll 4
      for (std::int64_t part = 0; part < kVectors; ++part) {
        weights[part] = multiply_add(value, load(from + (part * kDoubleLanes)), weights[part]);
      }
    }
    for (std::int64_t at = begin; at < end; ++at) {
      double* to = task.sums + (task.rows[at] * kSliceOutputs);
      const Doubles value = double{values[at]} - Doubles{};
#pragma GCC unroll 4
      for (std::int64_t part = 0; part < kVectors; ++part) {
        store(to + (part * kDoubleLanes), multiply_add(value, weights[part], load(to + (part * kDoubleLanes))));
      }
    }
  }
}

inline void add_row_products(const RowProductTask& task) {
  task.floats != nullptr ? add_column_products(task, task.floats) : add_column_products(task, task.doubles);
}

inline constexpr LogisticKernels kLogisticKernels{add_row_products};

}  // namespace
}  // namespace parlearn::kernels
