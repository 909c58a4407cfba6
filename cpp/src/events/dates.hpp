#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

namespace parlearn::detail {

enum class DateOrder : std::uint8_t { kYearMonthDay, kDayMonthYear, kMonthDayYear };

/// Gives the microseconds since 1970 in UTC, or nothing if `text` is no date with its parts in that order.
/// The month may be an English name. A weekday, a time of day with a fraction or AM/PM, and an offset from UTC are
/// optional. Two-digit years run from 1969 to 2068, as in POSIX.
/// Arrow's strptime takes one fixed format with no fraction, which logs do not keep to.
[[nodiscard]] std::optional<std::int64_t> parse_date(std::string_view text, DateOrder order);

}  // namespace parlearn::detail
