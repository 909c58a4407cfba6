#include "parlearn/half_life.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <locale>
#include <optional>
#include <sstream>
#include <string_view>

#include "core/agreement.hpp"
#include "support/message.hpp"

namespace parlearn {
namespace {

struct DurationUnit {
  std::string_view symbol;
  std::string_view name;
  double seconds;
};

// "m" is left out, since it may mean minutes or months.
constexpr std::array<DurationUnit, 7> kDurationUnits{{{"d", "day", 86400},
                                                      {"h", "hour", 3600},
                                                      {"min", "minute", 60},
                                                      {"s", "second", 1},
                                                      {"ms", "millisecond", 1e-3},
                                                      {"w", "week", 7 * 86400},
                                                      {"y", "year", 365 * 86400}}};

std::optional<double> seconds_in(const std::string& word) {
  for (const DurationUnit& unit : kDurationUnits) {
    if (word == unit.symbol || word == unit.name || word == std::string(unit.name) + "s") return unit.seconds;
  }
  return std::nullopt;
}

std::optional<double> number_in(const std::string& text) {
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  double number = 0;
  char rest = 0;
  if (!(stream >> number) || stream >> rest) return std::nullopt;
  return number;
}

}  // namespace

HalfLife::HalfLife(Kind kind, double length) : kind_(kind), length_(length) {
  if (std::isnormal(length) && length > 0) return;
  throw detail::OptionError(detail::option("half_life") + " must be finite and above 0, got " +
                            detail::option_text(length));
}

HalfLife::HalfLife(const std::string& text) {
  std::string lower = text;
  std::transform(lower.begin(), lower.end(), lower.begin(),
                 [](char letter) { return std::tolower(letter, std::locale::classic()); });
  if (lower == "none" || lower == "auto") {
    kind_ = lower == "auto" ? Kind::kAuto : Kind::kNone;
    return;
  }
  const std::size_t word = lower.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1;
  const std::optional<double> number = number_in(lower.substr(0, word));
  const std::optional<double> unit = word == lower.size() ? 1 : seconds_in(lower.substr(word));
  if (!number || !unit) {
    throw detail::OptionError(detail::option("half_life") +
                              " must be a number, or a duration such as '14d', in ms, s, min, h, d, w or y; got '" +
                              text + "'");
  }
  *this = HalfLife(word == lower.size() ? Kind::kNumber : Kind::kDuration, *number * *unit);
}

std::string HalfLife::text() const {
  if (is_none() || is_auto()) return is_auto() ? "auto" : "none";
  if (kind_ == Kind::kNumber) return detail::option_text(length_);
  // The longest unit, up to a day, in which one decimal is exact.
  for (const DurationUnit& unit : kDurationUnits) {
    if (unit.seconds == 1) break;
    const double count = std::round(10 * length_ / unit.seconds) / 10;
    if (count >= 1 && count * unit.seconds == length_) return detail::option_text(count).append(unit.symbol);
  }
  return detail::option_text(length_) + "s";
}

}  // namespace parlearn
