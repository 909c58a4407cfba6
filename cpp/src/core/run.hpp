#pragma once
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <vector>

#include "parlearn/run_context.hpp"

namespace parlearn::detail {

class Ranks;
class Transport;

/// How many items of this many operations each make a task that is worth a thread.
inline std::int64_t grain_for(std::int64_t operations) { return 1 + ((std::int64_t{1} << 16) / operations); }

/// One call's threads, ranks, clock, interrupts and progress. Every parallel region in the library goes through it.
/// Denormals are flushed to zero inside a region, on every thread alike, and the mode is restored after.
class Run {
 public:
  /// With a transport, the call spans its ranks, and those that share cores divide them by default.
  explicit Run(const RunContext& context, Transport* transport = nullptr);
  explicit Run(RunContext&&, Transport* = nullptr) = delete;  // the context must outlive the run
  ~Run();

  [[nodiscard]] Ranks& ranks() const { return *ranks_; }

  /// Thread numbers are below this, so it sizes per-thread scratch.
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] double seconds() const;
  void report(const Progress& progress) const;

  /// Runs body(thread, team_size) on up to `max_threads` threads, the caller being thread 0. Bodies must ask
  /// stopping() every few milliseconds, in waits too. The first exception is rethrown after all have returned.
  void team(std::int64_t max_threads, const std::function<void(int, int)>& body);

  /// Inside a team: has the call been interrupted, or has another thread failed?
  bool stopping(int thread);

  /// Outside a team: throws if the call has been interrupted, or another rank has failed.
  void check_interrupt();
  /// The same, however lately it last looked. Call it before a step that cannot be undone.
  void check_interrupt_now();

  /// Runs task(index, thread) for each index below `count`, handed out in order. Keep a task under 50 ms.
  template <class Task>
  void for_each(std::int64_t count, const Task& task) {
    std::atomic<std::int64_t> next{0};
    // Relaxed, so that it orders no tasks, and ThreadSanitizer sees a race between any two on different threads.
    const auto take = [&] { return next.fetch_add(1, std::memory_order_relaxed); };
    team(count, [&](int thread, int /*team_size*/) {
      for (std::int64_t index = take(); index < count && !stopping(thread); index = take()) task(index, thread);
    });
  }

  /// Runs task(begin, end, thread) over [0, count) in ranges of `grain`, whatever the number of threads.
  template <class Task>
  void for_ranges(std::int64_t count, std::int64_t grain, const Task& task) {
    for_each((count + grain - 1) / grain, [&](std::int64_t range, int thread) {
      task(range * grain, std::min(count, (range + 1) * grain), thread);
    });
  }

  /// Adds up term(index, thread) in index order, so that the bits do not depend on the threads.
  template <class Term>
  double sum(std::int64_t count, const Term& term) {
    std::vector<double> terms(count);
    for_each(count, [&](std::int64_t index, int thread) { terms[index] = term(index, thread); });
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const RunContext& context_;
  int threads_;
  int startable_ = std::numeric_limits<int>::max();  // lower once the system has refused a thread
  std::unique_ptr<Ranks> ranks_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_poll_ = start_;
  std::atomic<bool> failed_{false};
};

/// The seconds that this thread has spent leading teams of two or more. The rest of a call is its serial share.
inline double& seconds_in_teams() {
  thread_local double seconds = 0;
  return seconds;
}

}  // namespace parlearn::detail
