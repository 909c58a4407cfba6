#pragma once
#include <array>
#include <cmath>
#include <cstdint>

#include "support/option_checks.hpp"

namespace parlearn::detail {

enum class Confidence : std::uint8_t { kLinear, kLog, kBinary };

inline constexpr std::array<Choice<Confidence>, 3> kConfidences{
    {{"linear", Confidence::kLinear}, {"log", Confidence::kLog}, {"binary", Confidence::kBinary}}};

/// How much an event's value says, for a like or against a dislike. A value of 0 says nothing.
inline float strength(Confidence confidence, float value) {
  const float size = std::abs(value);
  if (confidence == Confidence::kLinear || size == 0) return size;
  return confidence == Confidence::kLog ? std::log1p(size) : 1;
}

}  // namespace parlearn::detail
