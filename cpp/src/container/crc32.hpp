#pragma once
#include <cstdint>
#include <string_view>

namespace parlearn::detail {

/// zlib's CRC-32. To continue over more bytes, pass the result so far as `previous`.
std::uint32_t crc32(std::string_view bytes, std::uint32_t previous = 0);

}  // namespace parlearn::detail
