#include "schedule/nomad.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "schedule/crew.hpp"
#include "schedule/shift.hpp"

namespace parlearn::detail {
namespace {

constexpr int kCountingRank = 0;

enum Kind : std::uint8_t {
  kToken,
  kTokenMadeLap,  // to the counting rank
  kAllMadeLap,    // from it
  kCrowding,
  kFarewell  // the sender's last packet
};

struct RoamingToken : BandToken {
  Itinerary itinerary;
  Packet arrival;  // until its first worker unpacks it
  bool opens_lap = false;
  bool retired_here = false;
};

// One rank's part in a run of laps.
class Station {
 public:
  Station(TravellingColumns& columns, std::int32_t row_bands, Random random, Run& run, const Laps& laps)
      : columns_(columns),
        run_(run),
        laps_(laps),
        row_bands_(row_bands),
        seed_(random.next() + run.ranks().rank()),
        shift_(run, columns.post(), [this](int from, Packet packet) { deliver(from, std::move(packet)); }),
        tokens_(columns.n_bands()),
        crowded_(run.ranks().size()) {
    const std::vector<std::int32_t> all_row_bands = run.ranks().allgather(row_bands);
    for (int rank = 0; rank < run.ranks().size(); ++rank) {
      if (all_row_bands[rank] == 0) continue;
      if (rank == run.ranks().rank()) here_ = static_cast<int>(ring_.size());
      ring_.push_back(rank);
    }
  }

  void run() {
    std::once_flag started;  // OpenMP may grant fewer threads than were asked for
    shift_.work(std::max(1, row_bands_), [&](int worker, int workers) {
      std::call_once(started, [&] { start(workers); });
      if (!work(worker) || worker != 0) return;
      tell_all(kFarewell, 0);
      static_cast<void>(shift_.wait_until(0, [&] { return farewells_ == run_.ranks().size(); }));
    });
    std::vector<std::int32_t> held;
    for (const RoamingToken& token : tokens_) {
      if (token.retired_here) held.push_back(token.col_band);
    }
    columns_.record_holders(held);
  }

 private:
  void start(int workers) {
    crew_ = Crew(workers);
    const auto stations = static_cast<int>(ring_.size());
    for (const std::int32_t band : Random(seed_, Stream::kBlockOrder).permutation(columns_.n_bands())) {
      tokens_[band].col_band = band;
      tokens_[band].itinerary = Itinerary(stations, band % stations);
      if (band % stations == here_) admit(tokens_[band]);
    }
  }

  // Returns false if the team must stop.
  bool work(int worker) {
    std::vector<std::int32_t> own_rows;
    for (std::int32_t band = worker; band < row_bands_; band += crew_.size()) own_rows.push_back(band);
    Random random(seed_, Stream::kBlockOrder, worker + 1);
    while (true) {
      BandToken* taken = nullptr;
      const auto has_news = [&] {
        if (worker == 0) tell_of_crowding();
        taken = crew_.take_by_turn(worker);
        return taken != nullptr || laps_made_ == laps_.count;
      };
      if (!shift_.wait_until(worker, has_news)) return false;
      if (taken == nullptr) return true;
      RoamingToken& token = tokens_[taken->col_band];
      Itinerary& itinerary = token.itinerary;
      if (!token.arrival.empty()) columns_.unpack(std::exchange(token.arrival, {}), itinerary.bytes());
      random.shuffle(own_rows);
      for (const std::int32_t row_band : own_rows) {
        if (!shift_.wait_until(worker, [] { return true; })) return false;
        if (worker == 0) tell_of_crowding();
        itinerary.tally() += laps_.visit({row_band, token.col_band, itinerary.lap(),
                                          std::exchange(token.opens_lap, false), itinerary.weight(here_)});
      }
      if (!crew_.forward(token)) dispatch(token);
    }
  }

  void admit(RoamingToken& token) {
    ++backlog_;
    token.opens_lap = token.itinerary.between_laps();
    const std::uint64_t lap = static_cast<std::uint64_t>(token.itinerary.lap()) << 32U;
    Random random(seed_, Stream::kBands, lap + token.col_band);
    token.unvisited = random.permutation(crew_.size());
    // Earlier laps go first, each at random. Taken as they come, tokens keep one order for good, and SGD learns less.
    token.turn = lap + (random.next() >> 32U);
    crew_.forward(token);
  }

  // For a token that has visited all of this rank's workers.
  void dispatch(RoamingToken& token) {
    --backlog_;
    Itinerary& itinerary = token.itinerary;
    itinerary.leave(here_);
    token.retired_here = itinerary.lap() == laps_.count;
    if (itinerary.between_laps()) {
      tell(kCountingRank, kTokenMadeLap, itinerary.lap() - 1, std::exchange(itinerary.tally(), {}));
    }
    if (token.retired_here) return;
    const int next = itinerary.next(here_, laps_.count, [&](int station) { return crowded_[ring_[station]].load(); });
    if (next == here_) return admit(token);
    Packet packet = columns_.pack(token.col_band, kToken, itinerary.bytes());
    itinerary.write(packet.body());
    columns_.post().send(ring_[next], std::move(packet));
  }

  // A rank is crowded from when it has a quarter more than its share of the tokens, until it is back at that share.
  void tell_of_crowding() {
    const auto share = static_cast<std::int64_t>((tokens_.size() + ring_.size() - 1) / ring_.size());
    const bool crowded = backlog_ > (told_crowded_ ? share : share + std::max<std::int64_t>(1, share / 4));
    if (crowded != std::exchange(told_crowded_, crowded)) tell_all(kCrowding, crowded ? 1 : 0);
  }

  void tell(int rank, Kind kind, std::int32_t number, const Tally& tally) {
    Packet packet = columns_.post().blank(kind, number, sizeof tally);
    std::memcpy(packet.body(), &tally, sizeof tally);
    columns_.post().send(rank, std::move(packet));
  }
  void tell_all(Kind kind, std::int32_t number, const Tally& tally = {}) {
    for (int rank = 0; rank < run_.ranks().size(); ++rank) tell(rank, kind, number, tally);
  }

  void deliver(int from, Packet packet) {
    const Packet::Label label = packet.label();
    if (label.kind == kToken) {
      RoamingToken& token = tokens_[label.number];
      token.itinerary.read(packet.body());
      token.arrival = std::move(packet);
      return admit(token);
    }
    Tally tally;
    std::memcpy(&tally, packet.body(), sizeof tally);
    if (label.kind == kTokenMadeLap) {
      count(label.number, tally);
    } else if (label.kind == kAllMadeLap) {
      laps_.report(tally);
      ++laps_made_;
    } else if (label.kind == kCrowding) {
      crowded_[from] = label.number != 0;
    } else {
      ++farewells_;
    }
  }

  void count(int lap, const Tally& tally) {
    open_laps_[lap].tally += tally;
    ++open_laps_[lap].tokens;
    for (; open_laps_[laps_counted_].tokens == columns_.n_bands(); open_laps_.erase(laps_counted_++)) {
      tell_all(kAllMadeLap, laps_counted_, open_laps_[laps_counted_].tally);
    }
  }

  struct OpenLap {
    Tally tally;
    std::int32_t tokens = 0;
  };

  TravellingColumns& columns_;
  Run& run_;
  const Laps& laps_;
  std::int32_t row_bands_;
  std::uint64_t seed_;
  Shift shift_;
  std::vector<int> ring_;  // the ranks that have rows
  int here_ = -1;
  Crew crew_;
  std::vector<RoamingToken> tokens_;
  std::vector<std::atomic<bool>> crowded_;  // by rank, as last told
  std::atomic<std::int64_t> backlog_{0};
  std::atomic<int> laps_made_{0};
  // Thread 0's own.
  bool told_crowded_ = false;
  int farewells_ = 0;
  std::map<int, OpenLap> open_laps_;
  int laps_counted_ = 0;
};

}  // namespace

void visit_by_roaming_tokens(TravellingColumns& columns, std::int32_t row_bands, Random random, Run& run,
                             const Laps& laps) {
  columns.share();
  Station(columns, row_bands, random, run, laps).run();
}

GridShape shape_for_roaming_tokens(const Csr& matrix, Run& run) {
  constexpr std::int64_t kWorkerEntries = 1 << 14;
  constexpr std::int64_t kFewestInVisit = 32;
  constexpr std::int64_t kFewestTokens = 48;  // fewer mix the updates less well
  constexpr std::int64_t kColsInCache = 2048;
  constexpr std::int64_t kBlockEntries = 8192;  // the post waits for a block to end
  Ranks& ranks = run.ranks();
  const std::int64_t workers = std::clamp<std::int64_t>(matrix.size() / kWorkerEntries, 1, run.threads());
  const std::int64_t all_workers = ranks.sum(workers);
  const std::int64_t wanted =
      std::max({Crew::kTokensPerWorker * all_workers, matrix.cols / kColsInCache, kFewestTokens});
  const std::int64_t most = ranks.sum(matrix.size()) / (all_workers * kFewestInVisit);
  const std::int64_t tokens = std::clamp<std::int64_t>(std::min(wanted, most), 1, matrix.cols);
  const std::int64_t bands_each = 1 + (matrix.size() / (tokens * workers * kBlockEntries));
  return {static_cast<std::int32_t>(workers * bands_each), static_cast<std::int32_t>(tokens)};
}

}  // namespace parlearn::detail
