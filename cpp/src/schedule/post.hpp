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

/// Some bytes on their way between ranks, behind a label.
class Packet {
 public:
  struct Label {
    std::int64_t bytes;  ///< The label's own included.
    std::int32_t kind;
    std::int32_t number;
  };

  Packet() = default;
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] Label label() const {
    Label label{};
    std::memcpy(&label, bytes_.data(), sizeof label);
    return label;
  }
  [[nodiscard]] char* body() { return bytes_.data() + sizeof(Label); }

 private:
  friend class Post;
  explicit Packet(Bytes bytes) : bytes_(std::move(bytes)) {}
  Bytes bytes_;
};

/// Lets all of a rank's threads send packets, though only thread 0 may talk to other ranks. Small packets for one
/// rank share a letter, large ones reuse their memory, and those from one thread to one rank stay in order.
class Post {
 public:
  using Deliver = std::function<void(int from, Packet packet)>;

  explicit Post(Ranks& ranks) : ranks_(ranks) {}

  // For any thread. A rank may send to itself.
  [[nodiscard]] Packet blank(std::int32_t kind, std::int32_t number, std::int64_t body_bytes);
  void send(int to, Packet packet);
  void recycle(Packet packet);

  /// For thread 0: sends what is waiting, and delivers what has come. It never blocks.
  void pump(const Deliver& deliver);
  /// The same between pieces of work, when it is cheap to call since it lets packets collect for a moment.
  void pump_if_due(const Deliver& deliver);

 private:
  void flush(const Deliver& deliver);
  static void open(Letter letter, const Deliver& deliver);

  Ranks& ranks_;
  std::mutex mutex_;
  std::vector<std::pair<int, Bytes>> waiting_;
  std::vector<Bytes> spare_;
  std::chrono::steady_clock::time_point pumped_;
};

}  // namespace parlearn::detail
