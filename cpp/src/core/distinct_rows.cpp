#include "core/distinct_rows.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace parlearn::detail {
namespace {

constexpr std::int32_t kEmpty = -1;

// Open addressing, at most half full. It grows with the distinct rows, so that few of them stay in cache.
class RowTable {
 public:
  explicit RowTable(std::int64_t width) : width_(width), slots_(std::size_t{1} << bits_, kEmpty) {}

  // The row's code; a new row gets the next one.
  std::int32_t code_of(const std::uint64_t* row) {
    std::int32_t& slot = slot_of(row);
    if (slot != kEmpty) return slot;
    if (size_ == std::numeric_limits<std::int32_t>::max()) {
      throw std::invalid_argument("there are more than 2,147,483,647 distinct values in a column");
    }
    rows_.insert(rows_.end(), row, row + width_);
    slot = size_++;
    if (2 * static_cast<std::size_t>(size_) > slots_.size()) grow();
    return size_ - 1;
  }

 private:
  std::int32_t& slot_of(const std::uint64_t* row) {
    std::uint64_t hash = 0;
    for (std::int64_t word = 0; word < width_; ++word) {
      hash = (hash ^ row[word]) * 0x9E3779B97F4A7C15;
      hash ^= hash >> 32U;
    }
    const auto holds_row = [&](std::int32_t code) {
      return std::mismatch(row, row + width_, &rows_[code * width_]).first == row + width_;
    };
    std::size_t place = (hash * 0xBF58476D1CE4E5B9) >> (64 - bits_);
    while (slots_[place] != kEmpty && !holds_row(slots_[place])) place = (place + 1) & (slots_.size() - 1);
    return slots_[place];
  }

  void grow() {
    bits_ += 2;
    slots_.assign(std::size_t{1} << bits_, kEmpty);
    for (std::int32_t code = 0; code < size_; ++code) slot_of(&rows_[code * width_]) = code;
  }

  std::int64_t width_;
  unsigned bits_ = 10;
  std::int32_t size_ = 0;
  std::vector<std::int32_t> slots_;
  std::vector<std::uint64_t> rows_;
};

}  // namespace

DistinctRows distinct_rows(MatrixView<const std::uint64_t> words) {
  DistinctRows distinct{std::vector<std::int32_t>(words.rows()), {}};
  RowTable table(words.cols());
  for (std::int64_t row = 0; row < words.rows(); ++row) {
    const std::int32_t code = table.code_of(words.row(row));
    distinct.codes[row] = code;
    if (static_cast<std::size_t>(code) == distinct.firsts.size()) distinct.firsts.push_back(row);
  }
  return distinct;
}

}  // namespace parlearn::detail
