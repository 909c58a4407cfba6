#include "events/dates.hpp"

#include <algorithm>
#include <array>

namespace parlearn::detail {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames = {"january",   "february", "march",    "april",
                                                          "may",       "june",     "july",     "august",
                                                          "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdayNames = {"monday", "tuesday",  "wednesday", "thursday",
                                                           "friday", "saturday", "sunday"};

// The place of the name that `word` abbreviates to three letters or more, or -1.
template <std::size_t N>
int find_name(const std::array<std::string_view, N>& names, std::string_view word) {
  for (std::size_t at = 0; at < N && word.size() >= 3; ++at) {
    if (names[at].substr(0, word.size()) == word) return static_cast<int>(at);
  }
  return -1;
}

// Days since 1970 in the Gregorian calendar. Years start in March here, so that a leap day comes last.
std::int64_t days_since_epoch(int year, int month, int day) {
  const int years = year - (month < 3 ? 1 : 0);
  const int months = (month + 9) % 12;
  return 365LL * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 719469;
}

class DateParser {
 public:
  explicit DateParser(std::string_view text) : text_(text) {}

  bool read() {
    while (at_ < text_.size()) {
      const char next = text_[at_];
      if (is_digit(0)) {
        if (!read_number()) return false;
      } else if (is_letter()) {
        if (!read_word()) return false;
      } else if (has_clock_ && (next == '+' || next == '-')) {
        if (!read_offset()) return false;
      } else if (std::string_view(" -/.,:").find(next) == std::string_view::npos) {
        return false;
      } else {
        ++at_;
      }
    }
    return n_parts_ == 3;
  }

  [[nodiscard]] std::optional<std::int64_t> instant(DateOrder order) const {
    constexpr std::array<std::array<int, 3>, 3> kPlaces = {{{0, 1, 2}, {2, 1, 0}, {2, 0, 1}}};
    const auto& places = kPlaces[static_cast<int>(order)];
    const Number year = parts_[places[0]], month = parts_[places[1]], day = parts_[places[2]];
    const bool is_named = month.digits == 0;
    // 01-Feb-24 is never year first.
    const bool is_short = year.digits == 2 && (!is_named || order != DateOrder::kYearMonthDay);
    if ((year.digits != 4 && !is_short) || month.digits > 2 || day.digits < 1 || day.digits > 2) return std::nullopt;
    const int full_year = year.value + (is_short ? (year.value < 69 ? 2000 : 1900) : 0);
    if (full_year < 1 || month.value < 1 || month.value > 12 || day.value < 1) return std::nullopt;
    const std::int64_t days = days_since_epoch(full_year, month.value, day.value);
    if (day.value > 28 && days >= days_since_epoch(full_year + month.value / 12, month.value % 12 + 1, 1)) {
      return std::nullopt;
    }
    return (((days * 24 + hour_) * 60 + minute_ - offset_minutes_) * 60 + second_) * 1'000'000 + microsecond_;
  }

 private:
  struct Number {
    int value = 0;   // of the first six digits
    int digits = 0;  // 0 for a month's name
  };

  [[nodiscard]] char peek(std::size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  [[nodiscard]] bool is_digit(std::size_t ahead) const { return peek(ahead) >= '0' && peek(ahead) <= '9'; }
  [[nodiscard]] bool is_letter() const { return (peek(0) | ' ') >= 'a' && (peek(0) | ' ') <= 'z'; }

  // Passes over `mark` if a digit follows it.
  bool skip(char mark) {
    const bool found = peek(0) == mark && is_digit(1);
    at_ += found ? 1 : 0;
    return found;
  }

  Number number() {
    Number result;
    for (; is_digit(0); ++at_) {
      if (result.digits++ < 6) result.value = 10 * result.value + (peek(0) - '0');
    }
    return result;
  }

  bool add_part(Number part) {
    if (n_parts_ == 3) return false;
    parts_[n_parts_++] = part;
    return true;
  }

  // The clock follows the date, or stands before the year as in "Tue Apr 3 18:00:09 2012".
  bool read_number() {
    const Number first = number();
    const bool is_hour = !has_clock_ && first.digits <= 2 && (n_parts_ == 3 || (n_parts_ == 2 && peek(0) == ':'));
    if (!is_hour) return add_part(first);
    has_clock_ = true;
    hour_ = first.value;
    if (skip(':')) minute_ = number().value;
    if (skip(':')) {
      second_ = number().value;
      if (skip('.') || skip(',')) {
        const Number fraction = number();
        microsecond_ = fraction.value;
        for (int digit = fraction.digits; digit < 6; ++digit) microsecond_ *= 10;
      }
    }
    return hour_ < 24 && minute_ < 60 && second_ <= 60;
  }

  bool read_offset() {
    const int sign = text_[at_++] == '-' ? -1 : 1;
    const Number first = number();
    const int hours = first.digits > 2 ? first.value / 100 : first.value;
    const int minutes = first.digits > 2 ? first.value % 100 : (skip(':') ? number().value : 0);
    offset_minutes_ = sign * (60 * hours + minutes);
    return first.digits > 0 && hours < 24 && minutes < 60;
  }

  bool read_word() {
    std::array<char, 10> letters{};
    std::size_t size = 0;
    for (; is_letter() && size < letters.size(); ++at_) letters[size++] = static_cast<char>(peek(0) | ' ');
    const std::string_view word(letters.data(), size);
    if (word == "am" || word == "pm") {
      const bool is_valid = has_clock_ && hour_ <= 12;
      hour_ = hour_ % 12 + (word == "pm" ? 12 : 0);
      return is_valid;
    }
    constexpr std::array<std::string_view, 9> kFillers = {"t", "z", "utc", "gmt", "at", "st", "nd", "rd", "th"};
    if (std::find(kFillers.begin(), kFillers.end(), word) != kFillers.end()) return true;
    const int month = find_name(kMonthNames, word);
    return month >= 0 ? add_part({month + 1, 0}) : find_name(kWeekdayNames, word) >= 0;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::array<Number, 3> parts_{};
  int n_parts_ = 0;
  bool has_clock_ = false;
  int hour_ = 0, minute_ = 0, second_ = 0, microsecond_ = 0, offset_minutes_ = 0;
};

}  // namespace

std::optional<std::int64_t> parse_date(std::string_view text, DateOrder order) {
  DateParser parser(text);
  return parser.read() ? parser.instant(order) : std::nullopt;
}

}  // namespace parlearn::detail
