#pragma once
// The values that a catalogue's cells hold.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/catalog.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Sets passes[i] to 0 unless the row rows[i], which may be kUnknown, meets the condition.
/// Throws std::invalid_argument on an unknown column, or on values of another type than the column's.
void apply_condition(const Catalog& catalog, const Condition& condition, Span<const std::int32_t> rows,
                     std::vector<std::uint8_t>& passes, Run& run);

/// A column's distinct values, numbered from 0, and those that each of some rows holds.
class ValueGroups {
 public:
  /// A row may be kUnknown.
  ValueGroups(const CatalogColumn& column, Span<const std::int32_t> rows);

  [[nodiscard]] std::int32_t size() const { return size_; }
  /// Those of rows[place], each once.
  [[nodiscard]] Span<const std::int32_t> of(std::int32_t place) const {
    return {groups_.data() + offsets_[place], offsets_[place + 1] - offsets_[place]};
  }

 private:
  std::int32_t size_ = 0;
  std::vector<std::int64_t> offsets_{0};
  std::vector<std::int32_t> groups_;
};

}  // namespace parlearn::detail
