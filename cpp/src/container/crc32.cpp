#include "container/crc32.hpp"

#include <array>

namespace parlearn::detail {
namespace {

constexpr std::uint32_t kPolynomial = 0xEDB88320;
constexpr std::size_t kSlices = 16;
using Tables = std::array<std::array<std::uint32_t, 256>, kSlices>;

// Table s holds the remainder of each byte followed by s zero bytes, so 16 bytes need only independent look-ups.
constexpr Tables make_tables() {
  Tables tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * kPolynomial);
    tables[0][byte] = remainder;
  }
  for (std::size_t slice = 1; slice < kSlices; ++slice) {
    for (std::size_t byte = 0; byte < 256; ++byte) {
      const std::uint32_t shorter = tables[slice - 1][byte];
      tables[slice][byte] = (shorter >> 8U) ^ tables[0][shorter & 0xFFU];
    }
  }
  return tables;
}

constexpr Tables kTables = make_tables();

}  // namespace

std::uint32_t crc32(std::string_view bytes, std::uint32_t previous) {
  std::uint32_t crc = ~previous;
  for (; bytes.size() >= kSlices; bytes.remove_prefix(kSlices)) {
    std::uint32_t next = 0;
    // The bytes that do not wait for the previous round go first.
#pragma GCC unroll 12
    for (std::size_t at = 4; at < kSlices; ++at)
      next ^= kTables[kSlices - 1 - at][static_cast<std::uint8_t>(bytes[at])];
#pragma GCC unroll 4
    for (std::size_t at = 0; at < 4; ++at) {
      next ^= kTables[kSlices - 1 - at][(static_cast<std::uint8_t>(bytes[at]) ^ (crc >> (8 * at))) & 0xFFU];
    }
    crc = next;
  }
  for (const char byte : bytes) crc = (crc >> 8U) ^ kTables[0][(crc ^ static_cast<std::uint8_t>(byte)) & 0xFFU];
  return ~crc;
}

}  // namespace parlearn::detail
