#pragma once
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "ranks/transport.hpp"

namespace parlearn::detail {

/// Bytes that a Spool has been given: they are here, or in its file.
struct Spooled {
  Bytes held;
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

/// Keeps blocks of bytes in memory up to an allowance, and the rest in a file in TMPDIR. The file has no name, so it
/// goes with the process. Threads may call at once, for different blocks. Failures throw std::system_error.
class Spool {
 public:
  explicit Spool(double allowance) : free_(static_cast<std::int64_t>(std::min(allowance, 1e18))) {}
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  Spooled put(const void* bytes, std::int64_t size);
  /// The block's bytes, which are read into `scratch` if they are in the file.
  const char* peek(const Spooled& block, Bytes& scratch) const;
  /// The block's bytes, for the last time.
  Bytes take(Spooled& block);

 private:
  void open_file();
  [[noreturn]] void fail(int code) const;

  std::atomic<std::int64_t> free_;
  std::mutex mutex_;  // for the rest
  std::string folder_;
  int file_ = -1;
  std::int64_t file_size_ = 0;
};

}  // namespace parlearn::detail
