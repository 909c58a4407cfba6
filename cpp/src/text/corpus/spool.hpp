#pragma once
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "ranks/transport.hpp"

namespace parlearn::detail {

/// A block stored by a Spool: either in `in_memory`, or at `offset` in the spool's file.
struct SpoolBlock {
  Bytes in_memory;
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

/// Keeps blocks of bytes in memory up to an allowance, and the rest in a file in TMPDIR. The file has no name, so it
/// goes with the process. Threads may call at once, for different blocks. Failures throw std::system_error.
class Spool {
 public:
  explicit Spool(double memory_limit) : free_(static_cast<std::int64_t>(std::min(memory_limit, 1e18))) {}
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  SpoolBlock put(const void* bytes, std::int64_t size);
  /// The block's bytes, which are read into `scratch` if they are in the file.
  const char* peek(const SpoolBlock& block, Bytes& scratch) const;
  /// Returns the block's bytes, and frees its storage.
  Bytes take(SpoolBlock& block);

 private:
  void open_file();
  [[noreturn]] void fail(int code) const;

  std::atomic<std::int64_t> free_;
  std::mutex mutex_;  // guards the members below
  std::string folder_;
  int file_ = -1;
  std::int64_t file_size_ = 0;
};

}  // namespace parlearn::detail
