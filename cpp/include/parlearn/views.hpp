#pragma once
#include <cstdint>
#include <type_traits>
#include <utility>

namespace parlearn {

/// A contiguous array that somebody else owns.
template <class T>
class Span {
 public:
  Span() = default;
  Span(T* data, std::int64_t size) : data_(data), size_(size) {}

  /// Views a std::vector, a std::array or another Span.
  template <class Container,
            class = std::enable_if_t<std::is_convertible_v<decltype(std::declval<Container&>().data()), T*>>,
            class = decltype(std::declval<Container&>().size())>
  Span(Container&& container)  // NOLINT(bugprone-forwarding-reference-overload): a copy views the same array
      : data_(container.data()), size_(static_cast<std::int64_t>(container.size())) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  T& operator[](std::int64_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  std::int64_t size_ = 0;
};

/// A row-major matrix that somebody else owns. Rows start `stride` elements apart.
template <class T>
class MatrixView {
 public:
  MatrixView() = default;
  MatrixView(T* data, std::int64_t rows, std::int64_t cols) : MatrixView(data, rows, cols, cols) {}
  MatrixView(T* data, std::int64_t rows, std::int64_t cols, std::int64_t stride)
      : data_(data), rows_(rows), cols_(cols), stride_(stride) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] T* row(std::int64_t index) const { return data_ + (index * stride_); }
  T& operator()(std::int64_t row_index, std::int64_t col_index) const { return row(row_index)[col_index]; }

 private:
  T* data_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::int64_t stride_ = 0;
};

/// A contiguous array of float or of double that somebody else owns.
class RealSpan {
 public:
  RealSpan() = default;
  RealSpan(const float* data, std::int64_t size) : floats_(data), size_(size) {}
  RealSpan(const double* data, std::int64_t size) : doubles_(data), size_(size) {}

  /// Views a std::vector, a std::array or a Span of either type.
  template <class Container, class = decltype(std::declval<const Container&>().data())>
  RealSpan(const Container& container) : RealSpan(container.data(), static_cast<std::int64_t>(container.size())) {}

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool holds_floats() const { return floats_ != nullptr; }
  /// The array, or null if it is of the other type.
  [[nodiscard]] const float* floats() const { return floats_; }
  [[nodiscard]] const double* doubles() const { return doubles_; }
  double operator[](std::int64_t index) const { return floats_ != nullptr ? floats_[index] : doubles_[index]; }

 private:
  const float* floats_ = nullptr;
  const double* doubles_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace parlearn
