#pragma once
#include <vector>

#include "parlearn/logistic_regression.hpp"
#include "support/random.hpp"

namespace parlearn::test {

/// Sparse rows of `length` values, some in the same column. They are sorted by class, and classes overlap.
struct LogisticRows {
  LogisticRows(std::int64_t n_rows, std::int64_t n_cols, std::int64_t length, std::int64_t n_classes)
      : count(n_rows), cols(n_cols) {
    detail::Random random(5, detail::Stream::kSynthetic);
    for (std::int64_t row = 0; row < count; ++row) {
      const std::int64_t place = row * n_classes / count;
      labels.push_back((10 * place) - 7);
      for (std::int64_t at = 0; at < length; ++at) {
        indices.push_back(static_cast<std::int32_t>(random.below(cols)));
        values.push_back(random.normal() + (indices.back() % n_classes == place ? 1 : 0));
      }
      offsets.push_back((row + 1) * length);
    }
  }

  [[nodiscard]] FeatureMatrix sparse() const { return SparseView{count, cols, offsets, indices, values}; }
  [[nodiscard]] FeatureMatrix sparse(std::int64_t begin, std::int64_t end) const {
    const std::int64_t stored = offsets[end - begin];
    return SparseView{end - begin,
                      cols,
                      {offsets.data(), end - begin + 1},
                      {indices.data() + offsets[begin], stored},
                      {values.data() + offsets[begin], stored}};
  }

  std::int64_t count;
  std::int64_t cols;
  std::vector<std::int64_t> labels;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
};

}  // namespace parlearn::test
