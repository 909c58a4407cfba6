#pragma once
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>

namespace parlearn {

/// The age at which an event counts half: one of age a weighs 2^(-a / half-life).
/// The constructors throw std::invalid_argument on a length that is not finite and above 0.
class HalfLife {
 public:
  enum class Kind : std::uint8_t {
    kNone,      ///< Age does not matter.
    kAuto,      ///< The fit chooses one on validation data, if the data has times or an order.
    kNumber,    ///< In the times' own unit: seconds for dates, and a user's later events for an order.
    kDuration,  ///< For dates, and for numbers that are seconds, milli-, micro- or nanoseconds since 1970.
  };

  HalfLife() = default;
  // NOLINTBEGIN(google-explicit-constructor): an option is set as in `options.half_life = "14d"`
  HalfLife(double number) : HalfLife(Kind::kNumber, number) {}
  template <class Rep, class Period>
  HalfLife(std::chrono::duration<Rep, Period> duration)
      : HalfLife(Kind::kDuration, std::chrono::duration<double>(duration).count()) {}
  /// "none", "auto", a number, or a number with a unit: ms, s, min, h, d, w or y (365 days), or its name in full.
  HalfLife(const std::string& text);
  template <std::size_t Size>
  HalfLife(const char (&text)[Size]) : HalfLife(std::string(text)) {}  // NOLINT(modernize-avoid-c-arrays)
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_none() const { return kind_ == Kind::kNone; }
  [[nodiscard]] bool is_auto() const { return kind_ == Kind::kAuto; }
  /// The number, or the duration's seconds; otherwise 0.
  [[nodiscard]] double length() const { return length_; }
  /// Reads back as exactly this half-life.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const HalfLife& left, const HalfLife& right) {
    return left.kind_ == right.kind_ && left.length_ == right.length_;
  }
  friend bool operator!=(const HalfLife& left, const HalfLife& right) { return !(left == right); }
  friend std::ostream& operator<<(std::ostream& stream, const HalfLife& half_life) {
    return stream << half_life.text();
  }

 private:
  HalfLife(Kind kind, double length);

  Kind kind_ = Kind::kNone;
  double length_ = 0;
};

}  // namespace parlearn
