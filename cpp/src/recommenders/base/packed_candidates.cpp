#include "recommenders/base/packed_candidates.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <vector>

#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/sketch.hpp"
#include "recommenders/base/wide_dot.hpp"

namespace parlearn::detail {
namespace {

using kernels::kPanelWidth;

float to_float(double value) {
  return value > FLT_MAX ? std::numeric_limits<float>::infinity()
                         : static_cast<float>(std::max<double>(value, -FLT_MAX));
}

}  // namespace

PackedCandidates::PackedCandidates(MatrixView<const float> rows, Span<const float> offsets,
                                   Span<const std::int32_t> ids, double typical_query_norm, Run& run)
    : rows_(rows),
      size_(ids.size()),
      rounding_(rounding_margin(rank())),
      headers_((size_ + kPanelWidth - 1) / kPanelWidth),
      sketches_(headers_.size() * sketch_rows(rank()) * kPanelWidth),
      places_plus_one_(rows.rows()) {
  const auto offset = [&](std::int32_t id) { return offsets.empty() ? 0.0F : offsets[id]; };
  const std::int64_t grain = (1 + (rows_per_task(rank()) / kPanelWidth)) * kPanelWidth;

  std::vector<std::uint32_t> priorities(size_);
  run.for_ranges(size_, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      const double reach = typical_query_norm * wide_norm(rows.row(ids[index]), rank());
      priorities[index] = ordered_bits(to_float(offset(ids[index]) + reach));
    }
  });
  const std::vector<std::int32_t> order = descending_order(ids, priorities, run);
  run.for_ranges(size_, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t place = begin; place < end; ++place) {
      pack(place, order[place], offset(order[place]));
    }
  });
}

kernels::Panels PackedCandidates::panels() const {
  return {headers_.data(), sketches_.data(), sketch_rows(rank()), rows_.data(), rows_.stride(), rank()};
}

void PackedCandidates::pack(std::int64_t place, std::int32_t id, float offset) {
  const std::int64_t panel = place / kPanelWidth;
  const std::int64_t column = place % kPanelWidth;
  // Flushing a negative product or sum to zero raises a score by less than FLT_MIN.
  const double flushed = 2 * static_cast<double>(rank() + 2) * FLT_MIN;
  kernels::PanelHeader& header = headers_[panel];
  header.ceilings[column] = to_float(offset + (rounding_ * std::abs(offset)) + flushed);
  header.norms[column] = norm_bound(rows_.row(id));
  header.offsets[column] = offset;
  header.ids[column] = id;
  std::uint16_t* sketch = sketches_.data() + (panel * sketch_rows(rank()) * kPanelWidth) + column;
  header.scales[column] = sketch_candidate(rows_.row(id), rank(), sketch);
  places_plus_one_[id] = static_cast<std::int32_t>(place + 1);
}

float PackedCandidates::norm_bound(const float* vector) const {
  // Never 0, whose product with an infinite bound would be NaN.
  return to_float((wide_norm(vector, rank()) * (1 + rounding_)) + FLT_MIN);
}

void PackedCandidates::mask(Span<const std::int32_t> ids, std::uint64_t* masks) const {
  const std::int32_t* places_plus_one = places_plus_one_.data();
  for (const std::int32_t id : ids) {
    const std::int64_t place = places_plus_one[id] - 1;
    if (place >= 0) masks[place / kPanelWidth] |= std::uint64_t{1} << (place % kPanelWidth);
  }
}

}  // namespace parlearn::detail
