#include "schedule/post.hpp"

#include <algorithm>
#include <optional>

#include "support/refit.hpp"

namespace parlearn::detail {
namespace {

// Below this size a letter costs more than its bytes do.
constexpr std::size_t kLargeBytes = 1 << 15;
constexpr std::chrono::microseconds kPumpInterval{100};

}  // namespace

Packet Post::blank(std::int32_t kind, std::int32_t number, std::int64_t body_bytes) {
  const std::size_t size = sizeof(Packet::Label) + body_bytes;
  Bytes bytes;
  if (size >= kLargeBytes) {
    const std::scoped_lock lock(mutex_);
    if (!spare_.empty()) {
      bytes = std::move(spare_.back());
      spare_.pop_back();
    }
  }
  refit(bytes, size);
  const Packet::Label label{static_cast<std::int64_t>(size), kind, number};
  std::memcpy(bytes.data(), &label, sizeof label);
  return Packet(std::move(bytes));
}

void Post::send(int to, Packet packet) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace_back(to, std::move(packet.bytes_));
}

void Post::recycle(Packet packet) {
  if (packet.bytes_.size() < kLargeBytes) return;
  const std::scoped_lock lock(mutex_);
  spare_.push_back(std::move(packet.bytes_));
}

void Post::pump(const Deliver& deliver) {
  flush(deliver);
  if (ranks_.is_single()) return;
  while (std::optional<Letter> letter = ranks_.receive()) open(std::move(*letter), deliver);
  pumped_ = std::chrono::steady_clock::now();
}

void Post::pump_if_due(const Deliver& deliver) {
  if (std::chrono::steady_clock::now() - pumped_ >= kPumpInterval) pump(deliver);
}

void Post::flush(const Deliver& deliver) {
  std::vector<std::pair<int, Bytes>> leaving;
  {
    const std::scoped_lock lock(mutex_);
    leaving.swap(waiting_);
  }
  std::stable_sort(leaving.begin(), leaving.end(),
                   [](const auto& left, const auto& right) { return left.first < right.first; });
  for (auto next = leaving.begin(); next != leaving.end();) {
    auto& [to, letter] = *next++;
    for (; next != leaving.end() && next->first == to && std::max(letter.size(), next->second.size()) < kLargeBytes;
         ++next) {
      letter.insert(letter.end(), next->second.begin(), next->second.end());
    }
    if (to == ranks_.rank()) {
      open({to, std::move(letter)}, deliver);
    } else {
      ranks_.send(to, std::move(letter));
    }
  }
}

void Post::open(Letter letter, const Deliver& deliver) {
  const auto size = static_cast<std::int64_t>(letter.bytes.size());
  Packet::Label label{};
  for (std::int64_t at = 0; at < size; at += label.bytes) {
    const char* first = letter.bytes.data() + at;
    std::memcpy(&label, first, sizeof label);
    if (label.bytes == size) return deliver(letter.from, Packet(std::move(letter.bytes)));
    deliver(letter.from, Packet(Bytes(first, first + label.bytes)));
  }
}

}  // namespace parlearn::detail
