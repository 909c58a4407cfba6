#include "recommenders/blend/history.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace parlearn::detail {

Timeline unordered_log(const Csr& events) {
  Timeline log{TimeKind::kNone,
               Buffer<std::int64_t>(events.offsets.size()),
               Buffer<std::int32_t>(events.size()),
               {},
               Buffer<float>(events.size())};
  std::copy(events.offsets.begin(), events.offsets.end(), log.offsets.begin());
  std::copy(events.indices.begin(), events.indices.end(), log.items.begin());
  std::copy(events.values.begin(), events.values.end(), log.values.begin());
  return log;
}

std::vector<std::int32_t> balanced_user_cuts(const Timeline& log, std::int64_t grain) {
  std::vector<std::int32_t> cuts{0};
  for (std::int32_t user = 1; user <= log.rows(); ++user) {
    if (user == log.rows() || log.offsets[user] - log.offsets[cuts.back()] >= grain) cuts.push_back(user);
  }
  return cuts;
}

Timeline without_marked_occurrences(const Timeline& log, Span<const std::uint8_t> marks, Run& run) {
  Buffer<std::int64_t> offsets(log.offsets.size());
  for (std::int32_t user = 0; user < log.rows(); ++user) {
    offsets[user + 1] =
        offsets[user] + std::count(marks.begin() + log.offsets[user], marks.begin() + log.offsets[user + 1], 0);
  }
  const std::int64_t size = offsets[log.rows()];
  Timeline part{log.kind, std::move(offsets), Buffer<std::int32_t>(size), Buffer<double>(log.times.empty() ? 0 : size),
                Buffer<float>(log.values.empty() ? 0 : size)};
  const std::vector<std::int32_t> cuts = balanced_user_cuts(log, 1 << 16);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int /*thread*/) {
    std::int64_t to = part.offsets[cuts[task]];
    for (std::int64_t from = log.offsets[cuts[task]]; from < log.offsets[cuts[task + 1]]; ++from) {
      if (marks[from] != 0) continue;
      if (!log.times.empty()) part.times[to] = log.times[from];
      if (!log.values.empty()) part.values[to] = log.values[from];
      part.items[to++] = log.items[from];
    }
  });
  return part;
}

Csr merged_pairs_of(const Timeline& log, std::int32_t n_items, bool are_counts, Run& run) {
  // Each row is merged where the log has it, and then the gaps are closed.
  Buffer<std::int32_t> items(log.size());
  Buffer<float> values(log.size());
  Buffer<std::int64_t> offsets(log.offsets.size());
  const std::vector<std::int32_t> cuts = balanced_user_cuts(log, 1 << 16);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int /*thread*/) {
    std::vector<std::pair<std::int32_t, std::int64_t>> row;
    for (std::int32_t user = cuts[task]; user < cuts[task + 1]; ++user) {
      row.clear();
      for (std::int64_t at = log.offsets[user]; at < log.offsets[user + 1]; ++at) row.emplace_back(log.items[at], at);
      std::sort(row.begin(), row.end());
      std::int64_t last = log.offsets[user] - 1;
      for (const auto& [item, place] : row) {
        if (last < log.offsets[user] || items[last] != item) items[++last] = item;
        const double sum = std::clamp<double>(double{values[last]} + log.value(place), 0, 1e30);
        values[last] = are_counts ? static_cast<float>(sum) : log.value(place);
      }
      offsets[user + 1] = last + 1 - log.offsets[user];
    }
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Csr events(log.rows(), n_items, offsets[log.rows()]);
  events.offsets = std::move(offsets);
  for_each_row(events, run, [&](std::int32_t user) {
    std::copy_n(items.data() + log.offsets[user], events.row_size(user), events.indices.data() + events.offsets[user]);
    std::copy_n(values.data() + log.offsets[user], events.row_size(user), events.values.data() + events.offsets[user]);
  });
  return events;
}

}  // namespace parlearn::detail
