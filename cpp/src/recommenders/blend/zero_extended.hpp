#pragma once
// Copies with zeros for more users or items.
#include <algorithm>
#include <cstdint>

#include "recommenders/blend/sequence_model.hpp"

namespace parlearn::detail {

template <class T>
Buffer<T> zero_extended(const Buffer<T>& values, std::int64_t size) {
  Buffer<T> larger(values.empty() ? 0 : size);  // an empty one is not in use
  std::copy(values.begin(), values.end(), larger.begin());
  return larger;
}

inline Matrix zero_extended(MatrixView<const float> rows, std::int64_t n_rows) {
  Matrix matrix(n_rows, rows.cols());
  std::copy_n(rows.data(), rows.rows() * rows.stride(), matrix.row(0));
  return matrix;
}

inline SequenceModel zero_extended(const SequenceModel& model, std::int64_t n_items) {
  if (model.empty()) return {};
  return {zero_extended(model.inputs.view(), n_items), zero_extended(model.outputs.view(), n_items),
          zero_extended(model.biases, n_items), zero_extended(model.gates.view(), model.gates.rows())};
}

}  // namespace parlearn::detail
