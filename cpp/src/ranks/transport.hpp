#pragma once
// What carries bytes between the processes of a job. Solvers use it through Ranks, and only distributed/ knows MPI.
#include <cstdint>
#include <optional>
#include <vector>

#include "parlearn/views.hpp"

namespace parlearn::detail {

using Bytes = std::vector<char>;

struct RankMessage {
  int from = 0;
  Bytes bytes;
};

enum class NumberType : std::uint8_t { kFloat, kDouble, kInt32, kInt64 };

/// No size is limited to 2 GB, and a failure of the network ends the job. One thread at a time may use it.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// The ranks that may run on this one's cores, itself included.
  [[nodiscard]] virtual int ranks_on_these_cores() const = 0;
  /// Throws std::invalid_argument unless the calling thread may communicate while this many threads work.
  virtual void require_thread_support(int /*threads*/) const {}

  // Every rank starts the same collective, and then asks finished() until it is.
  virtual void start_allreduce(void* values, std::int64_t count, NumberType type) = 0;
  /// Rank r has bytes cuts[r] to cuts[r + 1], and every rank gets them all.
  virtual void start_allgatherv(char* bytes, const std::vector<std::int64_t>& cuts) = 0;
  /// Rank r gets outgoing[r], and what it sends fills incoming[r].
  virtual void start_alltoallv(const std::vector<Span<const char>>& outgoing,
                               const std::vector<Span<char>>& incoming) = 0;
  [[nodiscard]] virtual bool finished() = 0;

  // Point-to-point messages never block, and progress during any call. Those with one sender and tag arrive in order.
  virtual void send(int to, int tag, Bytes bytes) = 0;
  [[nodiscard]] virtual std::optional<RankMessage> receive(int tag) = 0;
  /// Collective: completes all pending messages, and drops those that were never received.
  virtual void drain_messages() = 0;
};

/// Resizes a buffer whose contents no longer matter. If it must grow, it leaves room for slightly larger uses.
inline void resize_for_overwrite(std::vector<char>& buffer, std::size_t size) {
  if (size > buffer.capacity()) {
    buffer = std::vector<char>();
    buffer.reserve(size + (size / 4));
  }
  buffer.resize(size);
}

}  // namespace parlearn::detail
