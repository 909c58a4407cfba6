#include "text/corpus/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace parlearn::detail {

Spool::~Spool() {
  if (file_ >= 0) close(file_);
}

void Spool::fail(int code) const {
  throw std::system_error(code, std::generic_category(),
                          "counting outgrew its memory budget, and cannot use a temporary file in " + folder_ +
                              " (set TMPDIR to another folder)");
}

void Spool::open_file() {
  const char* chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = folder_ + "/parlearn-XXXXXX";
  file_ = mkostemp(name.data(), O_CLOEXEC);
  if (file_ < 0) fail(errno);
  unlink(name.c_str());
}

SpoolBlock Spool::put(const void* bytes, std::int64_t size) {
  const char* first = static_cast<const char*>(bytes);
  if (free_.fetch_sub(size) >= size || size == 0) return {Bytes(first, first + size), 0, size};
  free_ += size;
  SpoolBlock block{{}, 0, size};
  {
    const std::lock_guard lock(mutex_);
    if (file_ < 0) open_file();
    block.offset = std::exchange(file_size_, file_size_ + size);
  }
  for (std::int64_t done = 0; done < size;) {
    const ssize_t written = pwrite(file_, first + done, size - done, block.offset + done);
    if (written < 0 && errno != EINTR) fail(errno);
    if (written > 0) done += written;
  }
  return block;
}

const char* Spool::peek(const SpoolBlock& block, Bytes& scratch) const {
  if (!block.in_memory.empty()) return block.in_memory.data();
  scratch.resize(block.size);
  for (std::int64_t done = 0; done < block.size;) {
    const ssize_t got = pread(file_, scratch.data() + done, block.size - done, block.offset + done);
    if (got == 0 || (got < 0 && errno != EINTR)) fail(got == 0 ? EIO : errno);
    if (got > 0) done += got;
  }
  return scratch.data();
}

Bytes Spool::take(SpoolBlock& block) {
  SpoolBlock taken = std::exchange(block, {});
  if (!taken.in_memory.empty() || taken.size == 0) {
    free_ += taken.size;
    return std::move(taken.in_memory);
  }
  Bytes bytes;
  peek(taken, bytes);
#ifdef FALLOC_FL_PUNCH_HOLE
  // Gives the disk space back, where the file system can.
  [[maybe_unused]] const int refused =
      fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, taken.offset, taken.size);
#endif
  return bytes;
}

}  // namespace parlearn::detail
