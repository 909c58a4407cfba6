#include "recommenders/codecs/timeline_codec.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "events/times.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<const char*, 4> kTimeKindNames{"none", "order", "numbers", "dates"};

TimeKind read_time_kind(const ContainerReader& file) {
  const auto* found = std::find(kTimeKindNames.begin() + 1, kTimeKindNames.end(), file.metadata("timeline.kind"));
  if (found == kTimeKindNames.end()) file.refuse("timeline.kind is not order, numbers or dates");
  return static_cast<TimeKind>(found - kTimeKindNames.begin());
}

}  // namespace

void add_timeline(ContainerWriter& file, const Timeline& timeline, std::int32_t first, std::int32_t end, Ranks& ranks) {
  file.add_metadata("timeline.kind", kTimeKindNames[static_cast<std::size_t>(timeline.kind)]);
  const bool has_values = ranks.any(!timeline.values.empty());
  file.add_shares(ranks, [&](ContainerWriter& own) {
    own.add_offsets("timeline.offsets", {timeline.offsets.data() + first, std::int64_t{end} - first + 1});
    own.add_buffer("timeline.items", timeline.items);
    if (has_times(timeline.kind)) own.add_buffer("timeline.times", timeline.times);
    if (has_values) own.add_buffer("timeline.values", timeline.values);
  });
}

std::optional<Timeline> read_timeline(const ContainerReader& file, std::int32_t n_users, std::int32_t n_items) {
  if (!file.has("timeline.offsets") && !file.has("timeline.items")) return std::nullopt;
  Timeline timeline;
  timeline.kind = read_time_kind(file);
  timeline.items = file.buffer<std::int32_t>("timeline.items");
  if (timeline.size() == 0) file.refuse("timeline.items is empty");
  const auto is_item = [=](std::int32_t item) { return item >= 0 && item < n_items; };
  if (!std::all_of(timeline.items.begin(), timeline.items.end(), is_item))
    file.refuse("timeline.items are out of range");
  timeline.offsets = file.offsets("timeline.offsets", timeline.size());
  if (timeline.offsets.size() - 1 != n_users) file.refuse("timeline.offsets has the wrong shape");

  if (file.has("timeline.values")) timeline.values = file.buffer<float>("timeline.values", timeline.size());
  const auto is_finite = [](double number) { return std::isfinite(number); };
  if (!std::all_of(timeline.values.begin(), timeline.values.end(), is_finite)) {
    file.refuse("timeline.values holds a value that is not finite");
  }
  if (!has_times(timeline.kind)) return timeline;
  timeline.times = file.buffer<double>("timeline.times", timeline.size());
  for (std::int32_t user = 0; user < n_users; ++user) {
    const double* first = timeline.times.data() + timeline.offsets[user];
    const double* end = timeline.times.data() + timeline.offsets[user + 1];
    if (!std::all_of(first, end, is_finite) || !std::is_sorted(first, end)) {
      file.refuse("timeline.times are not finite or out of order");
    }
  }
  return timeline;
}

}  // namespace parlearn::detail
