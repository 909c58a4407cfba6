#include "container/container_integrity.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "container/container_format.hpp"
#include "container/crc32.hpp"
#include "parlearn/errors.hpp"

namespace parlearn::detail {
namespace {

std::string read_range(const ByteSource& source, std::int64_t offset, std::int64_t count) {
  std::string bytes(std::clamp<std::int64_t>(source.size - offset, 0, count), '\0');
  if (!bytes.empty()) source.read(offset, static_cast<std::int64_t>(bytes.size()), bytes.data());
  return bytes;
}

std::string version_field() { return '"' + std::string(kVersionKey) + "\":\""; }

// The version that a header states, or 0.
std::int64_t stated_version(std::string_view header) {
  const std::string field = version_field();
  const std::size_t at = header.find(field);
  std::int64_t version = 0;
  if (at == std::string_view::npos || header[0] != '{') return version;
  std::from_chars(header.data() + at + field.size(), header.data() + header.size(), version);
  return version;
}

bool is_cut_before_version(std::string_view header) {
  const std::string opening = "{\"" + std::string(kMetadataKey) + "\":{" + version_field();
  return opening.compare(0, header.size(), header) == 0;
}

// One wrong byte is allowed, since that is damage and not truncation.
bool has_end_mark(const ByteSource& source) {
  if (source.size < kLengthBytes + kTrailerBytes) return false;
  const std::string trailer = read_range(source, source.size - kTrailerBytes, kTrailerBytes);
  int wrong = 0;
  for (std::size_t at = 0; at < kEndMark.size(); ++at) wrong += trailer[at] != kEndMark[at] ? 1 : 0;
  return wrong <= 1;
}

bool checksum_matches(const ByteSource& source) {
  const std::int64_t covered = source.size - kChecksumBytes;
  std::string chunk(std::min(covered, kChunkBytes), '\0');
  std::uint32_t computed = 0;
  for (std::int64_t offset = 0; offset < covered; offset += kChunkBytes) {
    const std::int64_t count = std::min(kChunkBytes, covered - offset);
    source.read(offset, count, chunk.data());
    computed = crc32(std::string_view(chunk).substr(0, count), computed);
  }
  std::uint32_t stored = 0;
  source.read(covered, kChecksumBytes, reinterpret_cast<char*>(&stored));
  return stored == computed;
}

}  // namespace

void check_integrity(const ByteSource& source) {
  const std::string size = std::to_string(source.size) + " bytes";
  const std::string header = read_range(source, kLengthBytes, kChunkBytes);
  if (header.empty()) throw ModelFileError(source.name + " is truncated, or not a parlearn model file: it has " + size);

  const std::int64_t version = stated_version(header);
  const bool complete = has_end_mark(source);
  const bool intact = complete && checksum_matches(source);
  if (version > kFormatVersion) {
    throw ModelFileError(source.name + (intact ? " is" : " is damaged, or is") +
                         " from a newer release: its format is " + "version " + std::to_string(version) +
                         ", and this release reads up to version " + std::to_string(kFormatVersion) +
                         "; upgrade parlearn");
  }
  if (complete && !intact) throw ModelFileError(source.name + " is damaged: its checksum does not match");
  if (version < 1 && !is_cut_before_version(header)) {
    throw ModelFileError(source.name + " is not a parlearn model file");
  }
  if (!complete) {
    throw ModelFileError(source.name + " is truncated, or its end was altered: its " + size + " lack the end mark");
  }
}

}  // namespace parlearn::detail
