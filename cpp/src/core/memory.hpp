#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace parlearn::detail {

/// Throws MemoryLimitError, naming `what` and both sizes, if the process cannot have `bytes` more.
/// The size is a double so that callers' products cannot overflow.
void require_memory(double bytes, std::string_view what);

/// Returns memory to where allocate_zeroed got it.
struct Release {
  std::size_t mapped_bytes = 0;
  void operator()(void* memory) const noexcept;
};

/// Zeroed memory on a cache line. Large blocks ask for huge pages, and are first touched by whoever fills them.
std::unique_ptr<void, Release> allocate_zeroed(std::int64_t count, std::size_t element_size);

/// A zeroed array of fixed size, which moves but does not copy.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::int64_t size) : memory_(allocate_zeroed(size, sizeof(T))), size_(size) {}
  Buffer(Buffer&& other) noexcept : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  [[nodiscard]] T* data() { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.get()); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](std::int64_t index) { return data()[index]; }
  const T& operator[](std::int64_t index) const { return data()[index]; }

 private:
  std::unique_ptr<void, Release> memory_;
  std::int64_t size_ = 0;
};

template <class T>
Buffer<T> copy_of(const Buffer<T>& values) {
  Buffer<T> copy(values.size());
  std::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

class Run;

/// A vector of zeros whose pages are first touched by all threads, since serial page faults would dominate a large one.
std::vector<double> large_zeros(std::int64_t size, Run& run);

}  // namespace parlearn::detail
