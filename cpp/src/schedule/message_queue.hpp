#pragma once
#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// A message of a schedule: a header, followed by a body of bytes.
class TaggedMessage {
 public:
  struct Header {
    std::int64_t bytes;  ///< The label's own included.
    std::int32_t kind;
    std::int32_t number;
  };

  TaggedMessage() = default;
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] Header header() const {
    Header header{};
    std::memcpy(&header, bytes_.data(), sizeof header);
    return header;
  }
  [[nodiscard]] char* body() { return bytes_.data() + sizeof(Header); }

 private:
  friend class MessageQueue;
  explicit TaggedMessage(Bytes bytes) : bytes_(std::move(bytes)) {}
  Bytes bytes_;
};

/// Lets all of a rank's threads send messages, though only thread 0 may call MPI (MPI_THREAD_FUNNELED). Small messages
/// to one rank are coalesced, large ones reuse their buffers, and those from one thread to one rank stay in order.
class MessageQueue {
 public:
  using Deliver = std::function<void(int from, TaggedMessage message)>;

  explicit MessageQueue(Ranks& ranks) : ranks_(ranks) {}

  // For any thread. A rank may send to itself.
  [[nodiscard]] TaggedMessage allocate(std::int32_t kind, std::int32_t number, std::int64_t body_bytes);
  void send(int to, TaggedMessage message);
  void recycle(TaggedMessage message);

  /// For thread 0: sends what is waiting, and delivers what has come. It never blocks.
  void poll(const Deliver& deliver);
  /// poll(), unless the last one was very recent. It is cheap enough to call between blocks.
  void poll_if_due(const Deliver& deliver);

 private:
  void flush(const Deliver& deliver);
  static void split_batch(RankMessage batch, const Deliver& deliver);

  Ranks& ranks_;
  std::mutex mutex_;
  std::vector<std::pair<int, Bytes>> waiting_;
  std::vector<Bytes> spare_;
  std::chrono::steady_clock::time_point last_poll_;
};

}  // namespace parlearn::detail
