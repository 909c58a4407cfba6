#pragma once
#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

#include "core/run.hpp"
#include "schedule/message_queue.hpp"
#include "support/backoff.hpp"

namespace parlearn::detail {

/// The threads of one rank under a distributed schedule. Thread 0 works like the others, and also polls the message
/// queue between blocks and while it waits. The workers' mean idle time is added to the rank's costs.
class Shift {
 public:
  Shift(Run& run, MessageQueue& queue, MessageQueue::Deliver deliver)
      : run_(run), queue_(queue), deliver_(std::move(deliver)) {}

  /// As Run::team.
  template <class Body>
  void work(std::int64_t max_threads, const Body& body) {
    int workers = 1;
    run_.team(max_threads, [&](int thread, int team_size) {
      if (thread == 0) workers = team_size;
      body(thread, team_size);
    });
    run_.ranks().costs().seconds_waiting += 1e-9 * static_cast<double>(idle_nanoseconds_.load()) / workers;
  }

  /// Call before each block. Returns once ready() holds, or with false if the team must stop.
  template <class Ready>
  [[nodiscard]] bool wait_until(int thread, const Ready& ready) {
    if (thread == 0) queue_.poll_if_due(deliver_);
    if (run_.stopping(thread)) return false;
    if (ready()) return true;
    const auto start = std::chrono::steady_clock::now();
    for (Backoff backoff;; backoff.wait()) {
      if (thread == 0) queue_.poll(deliver_);
      if (run_.stopping(thread)) return false;
      if (ready()) break;
    }
    idle_nanoseconds_ += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    return true;
  }

  /// For thread 0: sends what is waiting.
  void poll() { queue_.poll(deliver_); }

 private:
  Run& run_;
  MessageQueue& queue_;
  MessageQueue::Deliver deliver_;
  std::atomic<std::int64_t> idle_nanoseconds_{0};
};

}  // namespace parlearn::detail
