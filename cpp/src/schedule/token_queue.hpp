#pragma once
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace parlearn::detail {

/// The link that lets a token stand in a queue. A token is in at most one queue at a time.
struct QueueLink {
  QueueLink* next = nullptr;
};

/// A lock-free, first-in first-out queue that any thread pushes to and one thread pops from.
/// What a thread wrote before pushing a token is visible to the thread that pops it.
class TokenQueue {
 public:
  void push(QueueLink* token) {
    size_.fetch_add(1, std::memory_order_relaxed);
    token->next = arrivals_.load(std::memory_order_relaxed);
    while (!arrivals_.compare_exchange_weak(token->next, token, std::memory_order_release, std::memory_order_relaxed)) {
    }
  }

  /// The oldest token, or null.
  QueueLink* pop() {
    if (oldest_ == nullptr && arrivals_.load(std::memory_order_relaxed) != nullptr) {
      // Taking the whole stack at once avoids the ABA problem, and reversing it restores the order.
      for (QueueLink* token = arrivals_.exchange(nullptr, std::memory_order_acquire); token != nullptr;) {
        QueueLink* older = token->next;
        token->next = oldest_;
        oldest_ = token;
        token = older;
      }
    }
    QueueLink* token = oldest_;
    if (token != nullptr) {
      oldest_ = token->next;
      size_.fetch_sub(1, std::memory_order_relaxed);
    }
    return token;
  }

  /// The first token in some order, or null. A queue's consumer uses either this or pop().
  template <class Later>
  QueueLink* pop_first(const Later& later) {
    if (arrivals_.load(std::memory_order_relaxed) != nullptr) {
      for (QueueLink* token = arrivals_.exchange(nullptr, std::memory_order_acquire); token != nullptr;
           token = token->next) {
        heap_.push_back(token);
        std::push_heap(heap_.begin(), heap_.end(), later);
      }
    }
    if (heap_.empty()) return nullptr;
    std::pop_heap(heap_.begin(), heap_.end(), later);
    QueueLink* token = heap_.back();
    heap_.pop_back();
    size_.fetch_sub(1, std::memory_order_relaxed);
    return token;
  }

  /// A recent size, for routing.
  [[nodiscard]] std::int64_t backlog() const { return size_.load(std::memory_order_relaxed); }

 private:
  alignas(64) std::atomic<QueueLink*> arrivals_{nullptr};
  std::atomic<std::int64_t> size_{0};
  alignas(64) QueueLink* oldest_ = nullptr;  // the consumer's own list
  std::vector<QueueLink*> heap_;
};

}  // namespace parlearn::detail
