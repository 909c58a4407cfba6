#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Some of the caller's rows, in groups. Group g is places offsets[g] to offsets[g + 1] of `rows`.
struct RowGroups {
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(offsets.size()) - 1; }
  [[nodiscard]] Span<const std::int32_t> operator[](std::int64_t group) const {
    return {rows.data() + offsets[group], offsets[group + 1] - offsets[group]};
  }
  /// How many groups make a task of about a millisecond, if each row takes a few steps.
  [[nodiscard]] std::int64_t grain() const { return 1 + ((size() << 13) / (offsets.back() + 1)); }

  std::vector<std::int32_t> rows;
  std::vector<std::int64_t> offsets{0};
};

/// The rows of each query that `keeps`, by rising query number and then in their own order.
RowGroups group_by_query(Span<const std::int64_t> queries, const std::function<bool(Span<const std::int32_t>)>& keeps,
                         Run& run);

/// Throws std::invalid_argument, naming the first value that is not finite.
void check_finite(RealSpan values, const std::string& name);

}  // namespace parlearn::detail
