#pragma once
#include <cstdint>
#include <utility>
#include <variant>

#include "parlearn/views.hpp"

namespace parlearn {

/// A contiguous array of 32-bit or of 64-bit integers that somebody else owns.
class IndexSpan {
 public:
  IndexSpan() = default;
  IndexSpan(const std::int32_t* data, std::int64_t size) : narrow_(data), size_(size) {}
  IndexSpan(const std::int64_t* data, std::int64_t size) : wide_(data), size_(size) {}

  /// Views a std::vector, a std::array or a Span of either type.
  template <class Container, class = decltype(std::declval<const Container&>().data())>
  IndexSpan(const Container& container) : IndexSpan(container.data(), static_cast<std::int64_t>(container.size())) {}

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The array, or null if it is of the other type.
  [[nodiscard]] const std::int32_t* int32s() const { return narrow_; }
  [[nodiscard]] const std::int64_t* int64s() const { return wide_; }
  std::int64_t operator[](std::int64_t index) const { return narrow_ != nullptr ? narrow_[index] : wide_[index]; }

 private:
  const std::int32_t* narrow_ = nullptr;
  const std::int64_t* wide_ = nullptr;
  std::int64_t size_ = 0;
};

/// Compressed sparse rows that somebody else owns. Row r is positions offsets[r] to offsets[r + 1].
/// As in SciPy, a row's columns may come in any order, and repeated ones add up.
struct SparseView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  IndexSpan offsets;
  IndexSpan indices;
  RealSpan values;
};

/// A row of features for each example, dense or sparse, float or double, that somebody else owns.
/// Whatever takes one throws std::invalid_argument, naming the first bad place, on no rows or no columns, a value that
/// is not finite or beyond 1e30, an index out of range, or offsets that fall.
class FeatureMatrix {
 public:
  using View = std::variant<MatrixView<const float>, MatrixView<const double>, SparseView>;

  FeatureMatrix() = default;
  template <class Real>
  FeatureMatrix(MatrixView<Real> dense)
      : view_(MatrixView<const Real>(dense.data(), dense.rows(), dense.cols(), dense.stride())),
        rows_(dense.rows()),
        cols_(dense.cols()) {}
  FeatureMatrix(const SparseView& sparse) : view_(sparse), rows_(sparse.rows), cols_(sparse.cols) {}

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }
  [[nodiscard]] const View& view() const { return view_; }

 private:
  View view_;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
};

}  // namespace parlearn
