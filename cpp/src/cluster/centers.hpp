#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "cluster/metric.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// The centres, one per slot. Breathing k-means adds spare slots, to which no row is assigned until they become active.
struct Centers {
  Centers() = default;
  /// All zero, and all active.
  Centers(std::int64_t count, std::int64_t n_features);
  explicit Centers(MatrixView<const double> given);

  [[nodiscard]] std::int64_t slots() const { return static_cast<std::int64_t>(active.size()); }
  [[nodiscard]] double* row(std::int64_t slot) { return values.data() + (slot * cols); }
  [[nodiscard]] const double* row(std::int64_t slot) const { return values.data() + (slot * cols); }
  [[nodiscard]] MatrixView<const double> view() const { return {values.data(), slots(), cols}; }
  [[nodiscard]] std::vector<std::int32_t> active_slots() const;
  void add_spare_slots(std::int64_t count);
  /// Drops the slots that are not active, and returns each old slot's new number.
  std::vector<std::int32_t> compact();

  std::int64_t cols = 0;
  std::vector<double> values;
  std::vector<std::uint8_t> active;
};

/// A caller's centres, brought into the metric's domain. Throws std::invalid_argument, with `name`, if they cannot be.
Centers checked_centers(MatrixView<const double> given, std::int64_t count, std::int64_t cols, CenterMetric metric,
                        const std::string& name);

}  // namespace parlearn::detail
