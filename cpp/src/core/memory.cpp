#include "core/memory.hpp"

#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>

#include "parlearn/errors.hpp"
#include "support/message.hpp"
#include "support/sanitizers.hpp"
#include "support/system_limits.hpp"

namespace parlearn::detail {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;
// Asking the system costs a few file reads, which only pays for requests this large.
constexpr double kSmallestChecked = 64e6;

std::string gigabytes(double bytes) {
  std::array<char, 64> text{};
  (void)std::snprintf(text.data(), text.size(), bytes < 1e15 ? "%.1f GB" : "%.3g GB", bytes / 1e9);
  return text.data();
}

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

// Asks for huge pages wherever whole ones fit in the range.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

void* map_huge_pages(std::size_t bytes) {
  // Map a page too many and trim it, since only aligned ranges get huge pages.
  void* mapped = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t lead = round_up(address, kHugePage) - address;
  char* start = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(start + bytes, kHugePage - lead);
  prefer_huge_pages(start, bytes);
  return start;
}

}  // namespace

std::vector<double> large_zeros(std::int64_t size, Run& run) {
  constexpr std::int64_t kSmallPage = 4096 / sizeof(double);
  std::vector<double> zeros;
  zeros.reserve(size);
  prefer_huge_pages(zeros.data(), size * sizeof(double));
  run.for_ranges(size, kHugePage / sizeof(double), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; at += kSmallPage) std::memset(zeros.data() + at, 0, 1);
  });
  zeros.resize(size);
  return zeros;
}

void require_memory(double bytes, std::string_view what) {
  if (bytes >= kSmallestChecked) require_memory(bytes, Message() + what);
}

void require_memory(double bytes, const Message& what) {
  if (bytes < kSmallestChecked) return;
  const double available = available_memory();
  if (bytes <= available) return;
  throw ErrorWith<MemoryLimitError>(what + " needs " + gigabytes(bytes) + " of memory, but " + gigabytes(available) +
                                    " is available");
}

void Release::operator()(void* memory) const noexcept {
  if (mapped_bytes > 0) {
    munmap(memory, mapped_bytes);
  } else {
    std::free(memory);
  }
}

std::unique_ptr<void, Release> allocate_zeroed(std::int64_t count, std::size_t element_size) {
  if (count < 0) throw std::bad_alloc();
  require_memory(static_cast<double>(count) * static_cast<double>(element_size), "an array");
  const std::size_t bytes = static_cast<std::size_t>(count) * element_size;
  // AddressSanitizer guards only what comes from the heap.
  if (bytes >= kHugePage / 2 && !kAddressSanitizer) {
    const std::size_t mapped_bytes = round_up(bytes, kHugePage);
    return {map_huge_pages(mapped_bytes), Release{mapped_bytes}};
  }
  const std::size_t padded_bytes = round_up(bytes + 1, kCacheLine);
  void* memory = std::aligned_alloc(kCacheLine, padded_bytes);
  if (memory == nullptr) throw std::bad_alloc();
  std::memset(memory, 0, padded_bytes);
  forbid_access(static_cast<char*>(memory) + bytes, padded_bytes - bytes);
  return {memory, Release{}};
}

}  // namespace parlearn::detail
