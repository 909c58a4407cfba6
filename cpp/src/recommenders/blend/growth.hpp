#pragma once
// Copies with zeros for more users or items.
#include <algorithm>
#include <cstdint>

#include "recommenders/blend/sequence_model.hpp"

namespace parlearn::detail {

template <class T>
Buffer<T> grown(const Buffer<T>& values, std::int64_t size) {
  Buffer<T> larger(values.empty() ? 0 : size);  // an empty one is not in use
  std::copy(values.begin(), values.end(), larger.begin());
  return larger;
}

inline Matrix grown(MatrixView<const float> rows, std::int64_t n_rows) {
  Matrix matrix(n_rows, rows.cols());
  std::copy_n(rows.data(), rows.rows() * rows.stride(), matrix.row(0));
  return matrix;
}

inline SequenceModel grown(const SequenceModel& model, std::int64_t n_items) {
  if (model.empty()) return {};
  return {grown(model.inputs.view(), n_items), grown(model.outputs.view(), n_items), grown(model.biases, n_items),
          grown(model.gates.view(), model.gates.rows())};
}

}  // namespace parlearn::detail
