#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "schedule/token_queue.hpp"

namespace parlearn::detail {

/// The right to visit a column band.
struct alignas(64) BandToken : QueueLink {
  std::int32_t col_band = 0;
  std::uint64_t priority = 0;           ///< For take_by_priority: the lowest value goes first.
  std::vector<std::int32_t> unvisited;  ///< Workers of this process.
};

/// NOMAD's workers in one process, each with a queue of tokens.
class NomadWorkers {
 public:
  static constexpr std::int64_t kTokensPerWorker = 8;

  explicit NomadWorkers(int workers = 0) : queues_(workers) {}

  [[nodiscard]] int size() const { return static_cast<int>(queues_.size()); }
  /// The worker's oldest token, or null.
  BandToken* take(int worker) { return static_cast<BandToken*>(queues_[worker].pop()); }
  /// In place of take(): its token with the lowest `priority`, or null.
  BandToken* take_by_priority(int worker) {
    return static_cast<BandToken*>(queues_[worker].pop_first([](const QueueLink* left, const QueueLink* right) {
      return static_cast<const BandToken*>(left)->priority > static_cast<const BandToken*>(right)->priority;
    }));
  }

  /// Hands a token to the least loaded worker that it has yet to visit. Returns false if there is none.
  bool forward(BandToken& token) {
    if (token.unvisited.empty()) return false;
    const auto next = std::min_element(token.unvisited.begin(), token.unvisited.end(), [&](int left, int right) {
      return queues_[left].backlog() < queues_[right].backlog();
    });
    const int worker = *next;
    token.unvisited.erase(next);
    queues_[worker].push(&token);
    return true;
  }

 private:
  std::vector<TokenQueue> queues_;
};

}  // namespace parlearn::detail
