#pragma once
#include <chrono>
#include <thread>

namespace parlearn::detail {

/// Waits a little longer each time: spins, then yields, then sleeps, in case threads outnumber cores.
class Backoff {
 public:
  void wait() {
    ++waits_;
    if (waits_ > kSpins + kYields) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else if (waits_ > kSpins) {
      std::this_thread::yield();
    }
  }

 private:
  // Not tuned: enough that a wait for a running thread seldom reaches the sleep.
  static constexpr long kSpins = 200;
  static constexpr long kYields = 400;
  long waits_ = 0;
};

}  // namespace parlearn::detail
