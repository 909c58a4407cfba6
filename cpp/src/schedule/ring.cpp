#include "schedule/ring.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

#include "schedule/shift.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kParcelsHeld = 2;
constexpr std::int64_t kAbsent = -1;

struct alignas(64) Progression {
  std::atomic<std::int64_t> done{0};
  Packet arrival;  // of a column band, until its first visitor unpacks it
};

// Column bands that the rank's row bands sweep one after another.
struct Parcel {
  std::vector<std::int32_t> bands;
  bool stays = false;
};

// In the order in which they reach this rank: its own, then those that began one rank back, and so on.
std::vector<Parcel> parcels_of(const TravellingColumns& columns, Random& random, const Ranks& ranks) {
  std::vector<std::vector<std::int32_t>> by_hops(ranks.size());
  for (const std::int32_t band : random.permutation(columns.n_bands())) {
    by_hops[(ranks.rank() + ranks.size() - columns.holder(band)) % ranks.size()].push_back(band);
  }
  std::vector<Parcel> parcels;
  for (const std::vector<std::int32_t>& bands : by_hops) {
    const auto cut = [&](std::int64_t part) {
      return bands.begin() + (static_cast<std::int64_t>(bands.size()) * part / kParcelsHeld);
    };
    for (std::int64_t part = 0; part < kParcelsHeld; ++part) {
      parcels.push_back({{cut(part), cut(part + 1)}, &bands == &by_hops.back()});
    }
  }
  return parcels;
}

}  // namespace

void visit_round_ring(TravellingColumns& columns, std::int32_t row_bands, Random random, Run& run,
                      const std::function<void(std::int32_t, std::int32_t, int)>& visit) {
  const Ranks& ranks = run.ranks();
  const int next_rank = (ranks.rank() + 1) % ranks.size();
  const std::vector<Parcel> parcels = parcels_of(columns, random, ranks);
  const std::vector<std::int32_t> row_order = random.permutation(row_bands);
  std::vector<Progression> rows(row_bands);          // counting parcels
  std::vector<Progression> cols(columns.n_bands());  // counting row bands
  for (std::int32_t band = 0; band < columns.n_bands(); ++band) {
    if (columns.holder(band) != ranks.rank()) cols[band].done = kAbsent;
  }
  Shift shift(run, columns.post(), [&](int /*from*/, Packet packet) {
    Progression& col = cols[packet.label().number];
    col.arrival = std::move(packet);
    col.done = 0;
  });

  // Sweeps are handed out in order, so whoever is waited for is already running.
  const std::int64_t sweeps = static_cast<std::int64_t>(parcels.size()) * row_bands;
  std::atomic<std::int64_t> started{0};
  std::atomic<std::int64_t> finished{0};
  shift.work(row_bands, [&](int thread, int /*team_size*/) {
    for (std::int64_t sweep = started++; sweep < sweeps; sweep = started++) {
      const std::int64_t turn = sweep / row_bands;
      const std::int64_t place = sweep % row_bands;
      if (!shift.wait_until(thread, [&] { return rows[place].done == turn; })) return;
      for (const std::int32_t band : parcels[turn].bands) {
        Progression& col = cols[band];
        if (!shift.wait_until(thread, [&] { return col.done == place; })) return;
        if (!col.arrival.empty()) columns.unpack(std::exchange(col.arrival, {}));
        visit(row_order[place], band, thread);
        if (place + 1 == row_bands && !parcels[turn].stays) columns.post().send(next_rank, columns.pack(band));
        col.done.store(place + 1, std::memory_order_release);
      }
      rows[place].done = turn + 1;
      ++finished;
    }
    if (shift.wait_until(thread, [&] { return finished == sweeps; }) && thread == 0) shift.pump();
  });

  std::vector<std::int32_t> held;
  for (const Parcel& parcel : parcels) {
    if (parcel.stays) held.insert(held.end(), parcel.bands.begin(), parcel.bands.end());
  }
  // This also keeps the next pass's letters from meeting this one's.
  columns.record_holders(held);
}

GridShape shape_for_ring(std::int64_t rows, std::int64_t cols, std::int64_t own_entries, Run& run) {
  constexpr double kMostBandsHeld = 128;
  Ranks& ranks = run.ranks();
  const std::int64_t size = ranks.size();
  const std::int64_t entries = ranks.sum(own_entries);
  const GridShape whole = choose_grid_shape(ranks.sum(rows), cols, entries);
  // A rank has 1 / size^2 of the matrix in hand. On many ranks, blocks shrink so that its threads all find one.
  const double block_entries = std::max(128.0, 4096.0 / static_cast<double>(size));
  const double in_hand = static_cast<double>(entries) / static_cast<double>(size * size);
  const auto side = static_cast<std::int64_t>(std::min(kMostBandsHeld, std::sqrt(in_hand / block_entries)));
  const std::int64_t held = std::max({kParcelsHeld, side, whole.col_bands / size}) / kParcelsHeld * kParcelsHeld;
  const std::int64_t row_bands = std::min<std::int64_t>(std::max(side, whole.row_bands / size), rows);
  return {static_cast<std::int32_t>(std::max<std::int64_t>(1, row_bands)),
          static_cast<std::int32_t>(std::min<std::int64_t>(held * size, cols))};
}

}  // namespace parlearn::detail
