#include "recommenders/base/item_filter.hpp"

#include "parlearn/id_map.hpp"

namespace parlearn::detail {

ItemFilter::ItemFilter(Span<const std::int32_t> items, std::int64_t n_items, Role role)
    : words_((n_items / kWordBits) + 1), role_(role) {
  for (const std::int32_t item : items) {
    if (item != kUnknown) words_[item / kWordBits] |= std::uint64_t{1} << (item % kWordBits);
  }
  std::int64_t first = 0;
  for (std::uint64_t word : words_) {
    for (; word != 0; word &= word - 1) items_.push_back(static_cast<std::int32_t>(first + __builtin_ctzll(word)));
    first += kWordBits;
  }
}

}  // namespace parlearn::detail
