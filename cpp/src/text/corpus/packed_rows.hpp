#pragma once
// Sparse rows of integers, in about four bytes a pair: a row is its size, then for each pair the gap from the previous
// column, and the value. Each number is a varint (unsigned LEB128).
#include <cstdint>
#include <utility>
#include <vector>

#include "core/memory.hpp"
#include "text/corpus/spool.hpp"

namespace parlearn::detail {

struct PackedRows {
  SpoolBlock bytes;
  std::int64_t n_pairs = 0;
};

inline std::uint64_t read_varint(const char*& next) {
  std::uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(*next++);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80U) return number;
  }
}

/// Calls visit(column, value) for the row at `next`, in order of columns. Returns where the next row starts.
template <class Visit>
const char* unpack_row(const char* next, const Visit& visit) {
  std::int32_t column = 0;
  for (std::uint64_t left = read_varint(next); left > 0; --left) {
    column += static_cast<std::int32_t>(read_varint(next));
    visit(column, static_cast<std::int64_t>(read_varint(next)));
  }
  return next;
}

/// A sparse accumulator: adds up one row at a time in a dense array, and packs it.
class alignas(64) RowPacker {
 public:
  static constexpr double kBytesPerColumn = 24;

  /// The row being accumulated. It is passed by value so that the compiler keeps its pointers in registers.
  struct Row {
    /// The value must be positive.
    void add(std::int32_t column, std::int64_t value) {
      *touched_end = column;
      touched_end += sums[column] == 0 ? 1 : 0;
      sums[column] += value;
    }
    std::int64_t* sums;
    std::int32_t* touched_end;
  };

  explicit RowPacker(std::int64_t n_columns)
      : sums_(n_columns),
        touched_(n_columns + 1),
        column_bits_((n_columns / 64) + 1),
        group_bits_((n_columns / 4096) + 1) {}

  Row begin_row() { return {sums_.data(), touched_.data()}; }
  void end_row(Row row);
  /// The rows that have ended since the last call.
  PackedRows flush_to(Spool& spool) {
    return {spool.put(bytes_.data(), std::exchange(used_, 0)), std::exchange(n_pairs_, 0)};
  }

 private:
  Buffer<std::int64_t> sums_;
  Buffer<std::int32_t> touched_;
  // A two-level bitmap, which lists the touched columns in order without a sort: a bit for each column, and a bit for
  // each group of 64 columns.
  Buffer<std::uint64_t> column_bits_;
  Buffer<std::uint64_t> group_bits_;
  Bytes bytes_;
  std::int64_t used_ = 0;
  std::int64_t n_pairs_ = 0;
};

}  // namespace parlearn::detail
