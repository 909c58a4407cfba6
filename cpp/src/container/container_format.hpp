#pragma once
// The container that holds every kind of model: the safetensors layout, closed by an end mark and a checksum.
// docs/model-files.md is the specification.
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace parlearn::detail {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are copied as they are, and files are little-endian");

inline constexpr int kFormatVersion = 2;
inline constexpr const char* kMetadataKey = "__metadata__";
inline constexpr const char* kVersionKey = "parlearn_format";
inline constexpr const char* kKindKey = "kind";
inline constexpr std::string_view kAnnotationPrefix = "annotation.";

/// The last tensor: the end mark, then the CRC-32 of every byte before those four.
inline constexpr const char* kTrailerName = "trailer";
inline constexpr std::string_view kEndMark = "parlearn-end";
inline constexpr std::int64_t kChecksumBytes = 4;
inline constexpr std::int64_t kTrailerBytes = kEndMark.size() + kChecksumBytes;

inline constexpr std::int64_t kLengthBytes = 8;
inline constexpr std::int64_t kMaxHeaderBytes = 16'000'000;
/// Bytes moved at once: few system calls, yet still in cache for the checksum.
inline constexpr std::int64_t kChunkBytes = 262'144;

using Shape = std::vector<std::int64_t>;
using TextMap = std::map<std::string, std::string>;

/// safetensors' name for an element type.
template <class T>
constexpr const char* dtype_name() {
  if constexpr (std::is_same_v<T, double>) {
    return "F64";
  } else if constexpr (std::is_same_v<T, float>) {
    return "F32";
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return "I64";
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return "I32";
  } else {
    static_assert(std::is_same_v<T, std::uint8_t>);
    return "U8";
  }
}

}  // namespace parlearn::detail
