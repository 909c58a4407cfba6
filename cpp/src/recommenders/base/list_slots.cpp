#include "recommenders/base/list_slots.hpp"

#include <algorithm>
#include <utility>

#include "core/memory.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kEntriesPerInterruptCheck = 1 << 20;  // entries written between two checks

}  // namespace

ListSlots::ListSlots(std::int64_t count, std::int64_t width, Run& run) : count_(count), width_(width) {
  constexpr double kEntryBytes = sizeof(std::int32_t) + sizeof(double);
  require_memory(static_cast<double>(count) * static_cast<double>(width + 2) * kEntryBytes, "the recommendations");
  lists_.offsets.resize(count + 1);
  lists_.cold.resize(count);
  lists_.items.reserve(count * width);
  lists_.scores.reserve(count * width);
  for (std::int64_t size = 0; size < count * width; size += kEntriesPerInterruptCheck) {
    run.check_interrupt();
    resize(std::min(count * width, size + kEntriesPerInterruptCheck));
  }
}

void ListSlots::sort(std::int64_t list) {
  std::int32_t* ids = lists_.items.data() + (list * width_);
  double* scores = lists_.scores.data() + (list * width_);
  for (std::int64_t next = 1; next < lists_.offsets[list + 1]; ++next) {
    for (std::int64_t at = next; at > 0 && scores[at] > scores[at - 1]; --at) {
      std::swap(scores[at], scores[at - 1]);
      std::swap(ids[at], ids[at - 1]);
    }
  }
}

Recommendations ListSlots::close_gaps(Run& run) && {
  const std::int64_t step = 1 + (kEntriesPerInterruptCheck / (width_ + 1));
  for (std::int64_t list = 0; list < count_; ++list) {
    const std::int64_t from = list * width_;
    const std::int64_t to = lists_.offsets[list];
    const std::int64_t length = lists_.offsets[list + 1];
    lists_.offsets[list + 1] += to;
    if (from == to) continue;
    if (list % step == 0) run.check_interrupt();
    std::copy(lists_.items.data() + from, lists_.items.data() + from + length, lists_.items.data() + to);
    std::copy(lists_.scores.data() + from, lists_.scores.data() + from + length, lists_.scores.data() + to);
  }
  resize(lists_.offsets.back());
  return std::move(lists_);
}

void ListSlots::resize(std::int64_t entries) {
  lists_.items.resize(entries);
  lists_.scores.resize(entries);
}

}  // namespace parlearn::detail
