#include "recommenders/base/descending_order.hpp"

#include <array>
#include <cstring>
#include <numeric>

namespace parlearn::detail {

// A radix sort, which unlike std::sort can be interrupted between its short passes.
std::vector<std::int32_t> descending_order(Span<const std::int32_t> ids, Span<const std::uint32_t> keys, Run& run) {
  struct Entry {
    std::uint32_t key;
    std::int32_t id;
  };
  std::vector<Entry> entries(ids.size());
  std::vector<Entry> spare(ids.size());
  for (std::int64_t index = 0; index < ids.size(); ++index) entries[index] = {~keys[index], ids[index]};
  for (unsigned shift = 0; shift < 32; shift += 8) {
    run.check_interrupt();
    std::array<std::int64_t, 256> starts{};
    for (const Entry& entry : entries) ++starts[(entry.key >> shift) & 0xFFU];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::int64_t{0});
    for (const Entry& entry : entries) spare[starts[(entry.key >> shift) & 0xFFU]++] = entry;
    entries.swap(spare);
  }
  std::vector<std::int32_t> order(ids.size());
  std::transform(entries.begin(), entries.end(), order.begin(), [](const Entry& entry) { return entry.id; });
  return order;
}

std::uint32_t ordered_bits(float value) {
  constexpr std::uint32_t kSign = 1U << 31U;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}

std::vector<std::int32_t> all_ids(std::int64_t count) {
  std::vector<std::int32_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

}  // namespace parlearn::detail
