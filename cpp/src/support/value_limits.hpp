#pragma once

namespace parlearn::detail {

/// The largest magnitude of an input value. Factors and their products are float32, which ends at 3e38.
inline constexpr double kMaxValue = 1e30;

}  // namespace parlearn::detail
