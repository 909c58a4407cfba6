#include "schedule/message_queue.hpp"

#include <algorithm>
#include <optional>

#include "ranks/transport.hpp"

namespace parlearn::detail {
namespace {

// Below this size, latency outweighs bandwidth, so messages are coalesced. The interval gives them time to collect.
// Neither is tuned.
constexpr std::size_t kLargeBytes = 1 << 15;
constexpr std::chrono::microseconds kPollInterval{100};

}  // namespace

TaggedMessage MessageQueue::allocate(std::int32_t kind, std::int32_t number, std::int64_t body_bytes) {
  const std::size_t size = sizeof(TaggedMessage::Header) + body_bytes;
  Bytes bytes;
  if (size >= kLargeBytes) {
    const std::scoped_lock lock(mutex_);
    if (!spare_.empty()) {
      bytes = std::move(spare_.back());
      spare_.pop_back();
    }
  }
  resize_for_overwrite(bytes, size);
  const TaggedMessage::Header header{static_cast<std::int64_t>(size), kind, number};
  std::memcpy(bytes.data(), &header, sizeof header);
  return TaggedMessage(std::move(bytes));
}

void MessageQueue::send(int to, TaggedMessage message) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace_back(to, std::move(message.bytes_));
}

void MessageQueue::recycle(TaggedMessage message) {
  if (message.bytes_.size() < kLargeBytes) return;
  const std::scoped_lock lock(mutex_);
  spare_.push_back(std::move(message.bytes_));
}

void MessageQueue::poll(const Deliver& deliver) {
  flush(deliver);
  if (ranks_.is_single()) return;
  while (std::optional<RankMessage> batch = ranks_.receive()) split_batch(std::move(*batch), deliver);
  last_poll_ = std::chrono::steady_clock::now();
}

void MessageQueue::poll_if_due(const Deliver& deliver) {
  if (std::chrono::steady_clock::now() - last_poll_ >= kPollInterval) poll(deliver);
}

void MessageQueue::flush(const Deliver& deliver) {
  std::vector<std::pair<int, Bytes>> leaving;
  {
    const std::scoped_lock lock(mutex_);
    leaving.swap(waiting_);
  }
  std::stable_sort(leaving.begin(), leaving.end(),
                   [](const auto& left, const auto& right) { return left.first < right.first; });
  for (auto next = leaving.begin(); next != leaving.end();) {
    auto& [to, batch] = *next++;
    for (; next != leaving.end() && next->first == to && std::max(batch.size(), next->second.size()) < kLargeBytes;
         ++next) {
      batch.insert(batch.end(), next->second.begin(), next->second.end());
    }
    if (to == ranks_.rank()) {
      split_batch({to, std::move(batch)}, deliver);
    } else {
      ranks_.send(to, std::move(batch));
    }
  }
}

void MessageQueue::split_batch(RankMessage batch, const Deliver& deliver) {
  const auto size = static_cast<std::int64_t>(batch.bytes.size());
  TaggedMessage::Header header{};
  for (std::int64_t at = 0; at < size; at += header.bytes) {
    const char* first = batch.bytes.data() + at;
    std::memcpy(&header, first, sizeof header);
    if (header.bytes == size) return deliver(batch.from, TaggedMessage(std::move(batch.bytes)));
    deliver(batch.from, TaggedMessage(Bytes(first, first + header.bytes)));
  }
}

}  // namespace parlearn::detail
