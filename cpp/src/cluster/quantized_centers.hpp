#pragma once
#include <cstdint>
#include <vector>

#include "cluster/center_scan.hpp"

namespace parlearn::detail {

/// A list of active centres quantized to 16 bits, for a first scan that assigns most rows faster than float32.
class QuantizedCenters {
 public:
  /// The list must be prepared. Returns false, and is then of no use, if such a scan would not be quicker.
  bool set(const CenterList& list, std::int64_t cols, const Frame& frame);
  [[nodiscard]] const kernels::RoundedCenters& view() const { return view_; }

 private:
  std::vector<std::int16_t> values_;
  std::vector<std::int32_t> starts_;
  kernels::RoundedCenters view_{};
};

}  // namespace parlearn::detail
