#include "text/corpus/packed_rows.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMaxBytesPerPair = 15;  // as varints: 5 for a 32-bit gap, and 10 for a 64-bit value

char* write_varint(std::uint64_t number, char* next) {
  for (; number >= 0x80U; number >>= 7U) *next++ = static_cast<char>(number | 0x80U);
  *next++ = static_cast<char>(number);
  return next;
}

// Clears the bits, calling visit(first + place) for each, from the lowest.
template <class Visit>
void drain_bits(std::uint64_t& word, std::int64_t first, const Visit& visit) {
  for (std::uint64_t bits = std::exchange(word, 0); bits != 0; bits &= bits - 1) visit(first + __builtin_ctzll(bits));
}

}  // namespace

void RowPacker::end_row(Row row) {
  const std::int64_t size = row.touched_end - touched_.data();
  const auto room = static_cast<std::size_t>(used_ + (kMaxBytesPerPair * (size + 1)));
  if (bytes_.size() < room) bytes_.resize(room);
  std::uint64_t* column_bits = column_bits_.data();
  std::uint64_t* group_bits = group_bits_.data();
  for (const std::int32_t* column = touched_.data(); column != row.touched_end; ++column) {
    const auto place = static_cast<std::uint32_t>(*column);
    column_bits[place / 64] |= std::uint64_t{1} << (place % 64);
    group_bits[place / 4096] |= std::uint64_t{1} << (place / 64 % 64);
  }
  char* next = write_varint(size, bytes_.data() + used_);
  std::int64_t previous = 0;
  for (std::int64_t group = 0; size > 0 && group < group_bits_.size(); ++group) {
    drain_bits(group_bits[group], 64 * group, [&](std::int64_t word) {
      drain_bits(column_bits[word], 64 * word, [&](std::int64_t column) {
        next = write_varint(column - previous, next);
        previous = column;
        next = write_varint(std::exchange(row.sums[column], 0), next);
      });
    });
  }
  used_ = next - bytes_.data();
  n_pairs_ += size;
}

}  // namespace parlearn::detail
