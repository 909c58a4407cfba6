#pragma once
#include <atomic>
#include <memory>
#include <utility>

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

/// The same for any number of values, each under a key that stands for one type.
class LazyMap {
 public:
  LazyMap() = default;
  LazyMap(LazyMap&& other) noexcept : first_(other.first_.exchange(nullptr)) {}
  LazyMap& operator=(LazyMap&&) = delete;
  ~LazyMap() {
    for (const Node* node = first_.load(); node != nullptr;) delete std::exchange(node, node->next);
  }

  template <class Build>
  const auto& get(const void* key, const Build& build) const {
    using T = decltype(build());
    const Node* first = first_.load();
    if (const void* kept = find(first, key)) return *static_cast<const T*>(kept);
    auto built = std::make_unique<Node>(Node{key, std::make_shared<const T>(build()), first});
    while (!first_.compare_exchange_strong(built->next, built.get())) {
      if (const void* kept = find(built->next, key)) return *static_cast<const T*>(kept);
    }
    return *static_cast<const T*>(built.release()->value.get());
  }

 private:
  struct Node {
    const void* key;
    std::shared_ptr<const void> value;
    const Node* next;
  };

  static const void* find(const Node* node, const void* key) {
    while (node != nullptr && node->key != key) node = node->next;
    return node == nullptr ? nullptr : node->value.get();
  }

  mutable std::atomic<const Node*> first_{nullptr};
};

}  // namespace parlearn::detail
