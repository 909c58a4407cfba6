#include "container/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <memory>
#include <random>
#include <stdexcept>
#include <system_error>

#include "container/crc32.hpp"
#include "parlearn/errors.hpp"

namespace parlearn::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const fs::path& path, int code = errno) {
  throw fs::filesystem_error("cannot use the model file", path, std::error_code(code, std::generic_category()));
}

// The system would stop at the null, and use another file than the one named.
void check_name(const fs::path& path) {
  if (path.native().find('\0') != std::string::npos) throw std::invalid_argument("the path holds a null character");
  if (path.empty()) fail(path, ENOENT);
}

void check_regular(const struct stat& status, const fs::path& path) {
  if (S_ISDIR(status.st_mode)) fail(path, EISDIR);
  if (!S_ISREG(status.st_mode)) {
    throw std::invalid_argument(path.string() + " is a device, pipe or socket, but a model needs a regular file");
  }
}

// Unlike fs::canonical, this follows a link whose target does not exist yet.
fs::path follow_links(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  fs::path target = path;
  for (int followed = 0; followed < kMaxLinks; ++followed) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  fail(path, ELOOP);
}

// Makes a rename durable. Some folders cannot be opened or synced; the file is in place all the same.
void sync_folder(const fs::path& folder, const fs::path& path) {
  const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened.number() >= 0 && fsync(opened.number()) != 0 && errno != EINVAL && errno != ENOTSUP) fail(path);
}

// A writer holds a lock on its temporary file, which ends with the process. Where the file system has no locks, a
// file is abandoned once nothing has been written to it for an hour.
void remove_abandoned(const fs::path& folder, const std::string& prefix) {
  constexpr std::time_t kIdleSeconds = 3600;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    const fs::path& name = entry.path();
    if (name.filename().native().rfind(prefix, 0) != 0 || name.extension() != ".tmp") continue;
    const Descriptor file(open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (flock(file.number(), LOCK_SH | LOCK_NB) == 0 || (errno != EWOULDBLOCK && stat(name.c_str(), &status) == 0 &&
                                                         std::time(nullptr) - status.st_mtime > kIdleSeconds)) {
      unlink(name.c_str());
    }
  }
}

// Has another writer's remove_abandoned taken the new file before this lock did?
bool is_lost_on_locking(const Descriptor& file) {
  struct stat status{};
  if (flock(file.number(), LOCK_EX | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  return fstat(file.number(), &status) == 0 && status.st_nlink == 0;
}

// Only root may give a file away, but its owner may choose the group. A refusal does no harm.
void copy_ownership(const struct stat& older, const Descriptor& file) {
  for (const uid_t owner : {older.st_uid, static_cast<uid_t>(-1)}) {
    if (fchown(file.number(), owner, older.st_gid) == 0) break;
  }
  fchmod(file.number(), older.st_mode & 0777U);
}

}  // namespace

ByteSource open_file(const fs::path& path) {
  check_name(path);
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) fail(path);
  const auto file = std::make_shared<Descriptor>(number);
  struct stat status{};
  if (fstat(number, &status) != 0) fail(path);
  check_regular(status, path);
  return {path.string(), status.st_size, [file, path](std::int64_t offset, std::int64_t count, char* target) {
            for (std::int64_t done = 0; done < count;) {
              const ssize_t got = pread(file->number(), target + done, count - done, offset + done);
              if (got == 0) throw ModelFileError(path.string() + " was truncated while it was being read");
              if (got < 0 && errno != EINTR) fail(path);
              if (got > 0) done += got;
            }
          }};
}

ByteSource open_bytes(std::string_view bytes) {
  return {"the serialised model", static_cast<std::int64_t>(bytes.size()),
          [bytes](std::int64_t offset, std::int64_t count, char* target) { bytes.copy(target, count, offset); }};
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

FileReplacement::FileReplacement(const fs::path& path) : path_(path) {
  check_name(path);
  struct stat older{};
  has_older_ = stat(path.c_str(), &older) == 0;
  if (!has_older_ && errno != ENOENT) fail(path);
  if (has_older_) check_regular(older, path);
  target_ = follow_links(path);
  folder_ = target_.has_parent_path() ? target_.parent_path() : ".";
  const std::string prefix = ".parlearn-" + std::to_string(crc32(target_.filename().native())) + "-";
  remove_abandoned(folder_, prefix);
  std::random_device entropy;
  do {
    temporary_ = folder_ / (prefix + std::to_string(entropy()) + std::to_string(entropy()) + ".tmp");
    file_ = std::make_unique<Descriptor>(
        open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, has_older_ ? 0600U : 0666U));
    if (file_->number() < 0) fail(path);
  } while (is_lost_on_locking(*file_));
  if (has_older_) copy_ownership(older, *file_);
}

void FileReplacement::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(path_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void FileReplacement::commit(const std::function<void()>& before_rename) {
  if (fsync(descriptor()) != 0) fail(path_);
  if (before_rename) before_rename();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail(path_);
  file_.reset();
  sync_folder(folder_, path_);
}

void FileReplacement::discard() {
  if (file_) unlink(temporary_.c_str());
  file_.reset();
}

void replace_file(const fs::path& path, const std::function<void(const ByteSink&)>& produce,
                  const std::function<void()>& before_rename) {
  FileReplacement file(path);
  produce([&](std::string_view bytes) { file.write(bytes); });
  file.commit(before_rename);
}

}  // namespace parlearn::detail
