#pragma once
// Where a model's bytes come from and go to. Failed system calls throw std::filesystem::filesystem_error.
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace parlearn::detail {

/// Takes the next bytes of a stream.
using ByteSink = std::function<void(std::string_view)>;

/// Bytes that can be read in any order.
struct ByteSource {
  std::string name;  ///< For messages.
  std::int64_t size = 0;
  /// Copies a range that lies within `size`.
  std::function<void(std::int64_t offset, std::int64_t count, char* target)> read;
};

/// The file stays open as long as the source lives, so replacing it meanwhile does no harm.
ByteSource open_file(const std::filesystem::path& path);

/// The bytes must outlive the source.
ByteSource open_bytes(std::string_view bytes);

/// Owns an open file, or a negative number.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

/// A temporary file that takes the place of `path`, all or nothing. It writes through a symbolic link, keeps an older
/// file's owner, group and permissions, and first removes what killed writes to the same path have left.
class FileReplacement {
 public:
  explicit FileReplacement(const std::filesystem::path& path);
  ~FileReplacement() { discard(); }
  FileReplacement(const FileReplacement&) = delete;
  FileReplacement& operator=(const FileReplacement&) = delete;

  [[nodiscard]] bool has_older_file() const { return has_older_; }
  [[nodiscard]] int descriptor() const { return file_ ? file_->number() : -1; }
  void write(std::string_view bytes) const;
  /// Syncs the file, renames it and syncs the folder. `before_rename` may still throw.
  void commit(const std::function<void()>& before_rename = {});
  /// Removes the temporary file, unless it has been committed.
  void discard();

 private:
  std::filesystem::path path_;    // as given, for messages
  std::filesystem::path target_;  // after any links
  std::filesystem::path folder_;
  std::filesystem::path temporary_;
  bool has_older_ = false;
  std::unique_ptr<Descriptor> file_;
};

/// Puts what `produce` writes at `path`, by a FileReplacement.
void replace_file(const std::filesystem::path& path, const std::function<void(const ByteSink&)>& produce,
                  const std::function<void()>& before_rename = {});

}  // namespace parlearn::detail
