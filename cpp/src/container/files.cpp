#include "container/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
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

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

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

void write_all(const Descriptor& file, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(path);
    if (written > 0) bytes.remove_prefix(written);
  }
}

// Makes a rename last. Some folders cannot be opened or synced; the file is in place all the same.
void sync_folder(const fs::path& folder, const fs::path& path) {
  const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened.number() >= 0 && fsync(opened.number()) != 0 && errno != EINVAL && errno != ENOTSUP) fail(path);
}

// Where a file is to be replaced.
struct Target {
  explicit Target(const fs::path& path) {
    check_name(path);
    struct stat older{};
    exists = stat(path.c_str(), &older) == 0;
    if (!exists && errno != ENOENT) fail(path);
    if (exists) check_regular(older, path);
    if (exists) permissions = older.st_mode & 0777U;
    file = follow_links(path);
    folder = file.has_parent_path() ? file.parent_path() : ".";
    prefix = ".parlearn-" + std::to_string(crc32(file.filename().native())) + "-";
  }

  [[nodiscard]] fs::path temporary_name() const {
    std::random_device entropy;
    return folder / (prefix + std::to_string(entropy()) + std::to_string(entropy()) + ".tmp");
  }

  bool exists = false;
  mode_t permissions = 0666U;
  fs::path file;
  fs::path folder;
  std::string prefix;  // of its temporary files
};

// A writer holds a lock on its temporary file, which ends with the process. Some file systems have no locks.
void remove_abandoned(const Target& target) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(target.folder, unreadable)) {
    const fs::path& name = entry.path();
    if (name.filename().native().rfind(target.prefix, 0) != 0 || name.extension() != ".tmp") continue;
    const Descriptor file(open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (flock(file.number(), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) unlink(name.c_str());
  }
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

void replace_file(const fs::path& path, const std::function<void(const ByteSink&)>& produce,
                  const std::function<void()>& before_rename) {
  const Target target(path);
  const fs::path temporary = target.temporary_name();
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, target.permissions));
  if (file.number() < 0) fail(path);
  flock(file.number(), LOCK_EX | LOCK_NB);
  try {
    // Restores what the umask took. File systems without permissions refuse, which does no harm.
    if (target.exists) fchmod(file.number(), target.permissions);
    produce([&](std::string_view bytes) { write_all(file, bytes, path); });
    if (fsync(file.number()) != 0) fail(path);
    if (before_rename) before_rename();
    if (rename(temporary.c_str(), target.file.c_str()) != 0) fail(path);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  sync_folder(target.folder, path);
}

bool prepare_to_replace(const fs::path& path) {
  const Target target(path);
  remove_abandoned(target);
  const fs::path temporary = target.temporary_name();
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, target.permissions));
  if (file.number() < 0) fail(path);
  unlink(temporary.c_str());
  return target.exists;
}

}  // namespace parlearn::detail
