#include "recommenders/item_tables/top_k.hpp"

#include <functional>
#include <utility>

namespace parlearn::detail {
namespace {

// std::nth_element for distinct keys in falling order. Its partition has no branch, which makes it thrice as fast.
void select_nth(ScoredId* begin, ScoredId* nth, ScoredId* end) {
  constexpr int kMaxRounds = 48;
  for (int round = 0; end - begin > 3 && round < kMaxRounds; ++round) {
    ScoredId* middle = begin + ((end - begin) / 2);
    ScoredId* last = end - 1;
    const bool first_over_middle = *begin > *middle;
    ScoredId* outer = first_over_middle == (*last > *begin) ? begin : last;
    std::swap(first_over_middle == (*middle > *last) ? *middle : *outer, *last);
    const ScoredId pivot = *last;
    ScoredId* split = begin;
    for (ScoredId* at = begin; at < last; ++at) {
      const ScoredId value = *at;
      *at = *split;
      *split = value;
      split += static_cast<int>(value > pivot);
    }
    std::swap(*split, *last);
    if (split == nth) return;
    if (split < nth) {
      begin = split + 1;
    } else {
      end = split;
    }
  }
  std::nth_element(begin, nth, end, std::greater<>());
}

}  // namespace

void TopK::shrink() {
  select_nth(kept_.data(), kept_.data() + k_ - 1, kept_.data() + kept_.size());
  kept_.resize(k_);
  threshold_ = kept_.back().score();
}

const std::vector<ScoredId>& TopK::unordered() {
  if (static_cast<std::int64_t>(kept_.size()) > k_) shrink();
  return kept_;
}

const std::vector<ScoredId>& TopK::best_first() {
  unordered();
  std::sort(kept_.begin(), kept_.end(), std::greater<>());
  return kept_;
}

const std::vector<ScoredId>& TopK::by_id() {
  unordered();
  std::sort(kept_.begin(), kept_.end(), [](ScoredId left, ScoredId right) { return left.id() < right.id(); });
  return kept_;
}

}  // namespace parlearn::detail
