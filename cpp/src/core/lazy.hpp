#pragma once
#include <atomic>
#include <memory>

namespace parlearn::detail {

/// A value built on first use. Threads that race each build one and the first is kept: a lock could be held at a
/// fork, or keep a waiting thread from Ctrl-C.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(Lazy&& other) noexcept : value_(other.value_.exchange(nullptr)) {}
  Lazy& operator=(Lazy&& other) noexcept {
    delete value_.exchange(other.value_.exchange(nullptr));
    return *this;
  }
  ~Lazy() { delete value_.load(); }

  template <class Build>
  const T& get(const Build& build) const {
    const T* kept = value_.load();
    if (kept != nullptr) return *kept;
    auto built = std::make_unique<const T>(build());
    return value_.compare_exchange_strong(kept, built.get()) ? *built.release() : *kept;
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace parlearn::detail
