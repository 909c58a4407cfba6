// DSGD across ranks. Each group of column bands is swept by all of a rank's row bands, as a pipeline, and each band is
// sent to the next rank as soon as its last block is done.
#include "schedule/ring.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

#include "schedule/worker_team.hpp"

namespace parlearn::detail {
namespace {

// Double buffering: a rank works on one group of column bands while the other is in transit.
constexpr std::int64_t kGroupsPerRank = 2;
constexpr std::int64_t kAbsent = -1;

struct alignas(64) BandProgress {
  std::atomic<std::int64_t> done{0};
  TaggedMessage arrival;  // of a column band, until its first visitor unpacks it
};

// Column bands that the rank's row bands sweep one after another.
struct BandGroup {
  std::vector<std::int32_t> bands;
  bool stays = false;
};

// In the order in which they reach this rank: its own, then those that began one rank back, and so on.
std::vector<BandGroup> band_groups(const DistributedColumns& columns, Random& random, const Ranks& ranks) {
  std::vector<std::vector<std::int32_t>> by_hops(ranks.size());
  for (const std::int32_t band : random.permutation(columns.n_bands())) {
    by_hops[(ranks.rank() + ranks.size() - columns.owner(band)) % ranks.size()].push_back(band);
  }
  std::vector<BandGroup> groups;
  for (const std::vector<std::int32_t>& bands : by_hops) {
    const auto cut = [&](std::int64_t part) {
      return bands.begin() + (static_cast<std::int64_t>(bands.size()) * part / kGroupsPerRank);
    };
    for (std::int64_t part = 0; part < kGroupsPerRank; ++part) {
      groups.push_back({{cut(part), cut(part + 1)}, &bands == &by_hops.back()});
    }
  }
  return groups;
}

}  // namespace

void visit_dsgd_ring(DistributedColumns& columns, std::int32_t row_bands, Random random, Run& run,
                     const std::function<void(std::int32_t, std::int32_t, int)>& visit) {
  const Ranks& ranks = run.ranks();
  const int next_rank = (ranks.rank() + 1) % ranks.size();
  const std::vector<BandGroup> groups = band_groups(columns, random, ranks);
  const std::vector<std::int32_t> row_order = random.permutation(row_bands);
  std::vector<BandProgress> rows(row_bands);          // counting groups
  std::vector<BandProgress> cols(columns.n_bands());  // counting row bands
  for (std::int32_t band = 0; band < columns.n_bands(); ++band) {
    if (columns.owner(band) != ranks.rank()) cols[band].done = kAbsent;
  }
  Shift team(run, columns.queue(), [&](int /*from*/, TaggedMessage message) {
    BandProgress& col = cols[message.header().number];
    col.arrival = std::move(message);
    col.done = 0;
  });

  // Sweeps are handed out in order, so whoever is waited for is already running.
  const std::int64_t sweeps = static_cast<std::int64_t>(groups.size()) * row_bands;
  std::atomic<std::int64_t> started{0};
  std::atomic<std::int64_t> finished{0};
  team.work(row_bands, [&](int thread, int /*team_size*/) {
    for (std::int64_t sweep = started++; sweep < sweeps; sweep = started++) {
      const std::int64_t step = sweep / row_bands;
      const std::int64_t place = sweep % row_bands;
      if (!team.wait_until(thread, [&] { return rows[place].done == step; })) return;
      for (const std::int32_t band : groups[step].bands) {
        BandProgress& col = cols[band];
        if (!team.wait_until(thread, [&] { return col.done == place; })) return;
        if (!col.arrival.empty()) columns.unpack(std::exchange(col.arrival, {}));
        visit(row_order[place], band, thread);
        if (place + 1 == row_bands && !groups[step].stays) columns.queue().send(next_rank, columns.pack(band));
        col.done.store(place + 1, std::memory_order_release);
      }
      rows[place].done = step + 1;
      ++finished;
    }
    if (team.wait_until(thread, [&] { return finished == sweeps; }) && thread == 0) team.poll();
  });

  std::vector<std::int32_t> held;
  for (const BandGroup& group : groups) {
    if (group.stays) held.insert(held.end(), group.bands.begin(), group.bands.end());
  }
  // This collective also keeps the next pass's messages apart from this one's.
  columns.record_owners(held);
}

GridShape shape_for_dsgd_ring(std::int64_t rows, std::int64_t cols, std::int64_t own_entries, Run& run) {
  constexpr double kMaxBandsHeld = 128;
  Ranks& ranks = run.ranks();
  const std::int64_t size = ranks.size();
  const std::int64_t entries = ranks.sum(own_entries);
  const GridShape whole = choose_grid_shape(ranks.sum(rows), cols, entries);
  // A rank can work on 1 / size^2 of the matrix at a time. On many ranks, blocks shrink so that all its threads find
  // one. The bounds keep a block's overhead small beside its updates, and are not tuned.
  const double block_entries = std::max(128.0, 4096.0 / static_cast<double>(size));
  const double local_entries = static_cast<double>(entries) / static_cast<double>(size * size);
  const auto side = static_cast<std::int64_t>(std::min(kMaxBandsHeld, std::sqrt(local_entries / block_entries)));
  const std::int64_t held = std::max({kGroupsPerRank, side, whole.col_bands / size}) / kGroupsPerRank * kGroupsPerRank;
  const std::int64_t row_bands = std::min<std::int64_t>(std::max(side, whole.row_bands / size), rows);
  return {static_cast<std::int32_t>(std::max<std::int64_t>(1, row_bands)),
          static_cast<std::int32_t>(std::min<std::int64_t>(held * size, cols))};
}

}  // namespace parlearn::detail
