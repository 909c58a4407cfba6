#pragma once
// Parallel passes over a solver's vectors, whose bits do not depend on the threads.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail::logistic {

using Vector = std::vector<double>;

template <class T>
std::int64_t size_of(const std::vector<T>& values) {
  return static_cast<std::int64_t>(values.size());
}

/// Adds up term(at), which may also write, and takes about `cost` operations.
template <class Term>
double sum_over(std::int64_t count, Run& run, const Term& term, std::int64_t cost = 4) {
  const std::int64_t grain = grain_for(cost);
  return run.sum((count + grain - 1) / grain, [&](std::int64_t range, int /*thread*/) {
    const std::int64_t end = std::min(count, (range + 1) * grain);
    double total = 0;
    for (std::int64_t at = range * grain; at < end; ++at) total += term(at);
    return total;
  });
}

template <class Visit>
void visit_all(std::int64_t count, Run& run, const Visit& visit, std::int64_t cost = 4) {
  run.for_ranges(count, grain_for(cost), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) visit(at);
  });
}

inline double dot(const Vector& left, const Vector& right, Run& run) {
  return sum_over(size_of(left), run, [&](std::int64_t at) { return left[at] * right[at]; });
}

/// Adds each column's sum to `sums`.
template <class Real>
void add_column_sums(MatrixView<Real> rows, double* sums) {
  if (rows.cols() == 1 && rows.stride() == 1) {
    sums[0] += std::reduce(rows.data(), rows.data() + rows.rows(), 0.0);
    return;
  }
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    std::transform(sums, sums + rows.cols(), rows.row(row), sums, std::plus<>());
  }
}

/// Adds scale * shift to each row.
template <class Real>
void shift_rows(Real scale, const Real* shift, MatrixView<Real> rows) {
  if (rows.cols() == 1 && rows.stride() == 1) {
    std::for_each(rows.data(), rows.data() + rows.rows(), [added = scale * shift[0]](Real& value) { value += added; });
    return;
  }
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    for (std::int64_t at = 0; at < rows.cols(); ++at) rows(row, at) += scale * shift[at];
  }
}

/// Subtracts their mean from one feature's weights for all classes, which changes no softmax.
inline void subtract_mean(double* values, std::int64_t count) {
  const double mean = std::accumulate(values, values + count, 0.0) / static_cast<double>(count);
  for (std::int64_t at = 0; at < count; ++at) values[at] -= mean;
}

}  // namespace parlearn::detail::logistic
