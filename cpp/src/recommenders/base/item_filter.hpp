#pragma once
#include <cstdint>
#include <vector>

#include "parlearn/views.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {

/// A set of one model's items, prepared for any number of requests from any thread.
class ItemFilter {
 public:
  /// A shortlist holds a caller's own candidates, which a model of ratings orders by the rating alone.
  enum class Role : std::uint8_t { kRestriction, kShortlist };

  /// `items` are in range or kUnknown, in any order, and may repeat.
  ItemFilter(Span<const std::int32_t> items, std::int64_t n_items, Role role = Role::kRestriction);

  /// In ascending order.
  [[nodiscard]] Span<const std::int32_t> items() const { return items_; }
  [[nodiscard]] bool has(std::int32_t item) const {
    return ((words_[item / kWordBits] >> (item % kWordBits)) & 1U) != 0;
  }
  [[nodiscard]] bool is_shortlist() const { return role_ == Role::kShortlist; }

  /// What build() derives from these items, such as packed factors. It is kept under `key`, which is the address of
  /// something in the model, and stands for one type.
  template <class Build>
  const auto& derived(const void* key, const Build& build) const {
    return derived_.get(key, build);
  }

 private:
  static constexpr std::int32_t kWordBits = 64;

  std::vector<std::uint64_t> words_;
  std::vector<std::int32_t> items_;
  Role role_;
  LazyMap derived_;
};

}  // namespace parlearn::detail
