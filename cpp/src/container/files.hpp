#pragma once
// Where a model's bytes come from and go to. Failed system calls throw std::filesystem::filesystem_error.
#include <cstdint>
#include <filesystem>
#include <functional>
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

/// Puts what `produce` writes at `path`, all or nothing: temporary file, fsync, rename, fsync of the folder.
/// It writes through a symbolic link, and keeps an older file's permissions. `before_rename` may still throw.
void replace_file(const std::filesystem::path& path, const std::function<void(const ByteSink&)>& produce,
                  const std::function<void()>& before_rename = {});

/// Throws now what replace_file would for a path that cannot be written, and removes the temporary files of killed
/// writes to it. Returns whether there is a file.
bool prepare_to_replace(const std::filesystem::path& path);

}  // namespace parlearn::detail
