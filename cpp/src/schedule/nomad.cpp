// NOMAD across ranks. Tokens circulate asynchronously, and rank 0 coordinates: it counts the tokens that have ended
// each epoch, and announces the epoch's totals once all have. Each rank announces when it becomes overloaded, for
// routing.
#include "schedule/nomad.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "schedule/nomad_workers.hpp"
#include "schedule/worker_team.hpp"

namespace parlearn::detail {
namespace {

constexpr int kCoordinator = 0;

enum Kind : std::uint8_t {
  kToken,
  kTokenEpochDone,  // to the coordinator
  kEpochDone,       // from it
  kLoadChange,
  kTerminate  // the sender's last message
};

struct RoutedToken : BandToken {
  TokenRoute route;
  TaggedMessage arrival;  // until its first worker unpacks it
  bool starts_epoch = false;
  bool finished_here = false;
};

// One rank's part in a run of epochs.
class NomadNode {
 public:
  NomadNode(DistributedColumns& columns, std::int32_t row_bands, Random random, Run& run, const Epochs& epochs)
      : columns_(columns),
        run_(run),
        epochs_(epochs),
        row_bands_(row_bands),
        seed_(random.next() + run.ranks().rank()),
        team_(run, columns.queue(), [this](int from, TaggedMessage message) { deliver(from, std::move(message)); }),
        tokens_(columns.n_bands()),
        overloaded_(run.ranks().size()) {
    const std::vector<std::int32_t> all_row_bands = run.ranks().allgather(row_bands);
    for (int rank = 0; rank < run.ranks().size(); ++rank) {
      if (all_row_bands[rank] == 0) continue;
      if (rank == run.ranks().rank()) here_ = static_cast<int>(ring_.size());
      ring_.push_back(rank);
    }
  }

  void run() {
    std::once_flag started;  // OpenMP may grant fewer threads than were asked for
    team_.work(std::max(1, row_bands_), [&](int worker, int workers) {
      std::call_once(started, [&] { start(workers); });
      if (!work(worker) || worker != 0) return;
      broadcast_control(kTerminate, 0);
      static_cast<void>(team_.wait_until(0, [&] { return terminated_ranks_ == run_.ranks().size(); }));
    });
    std::vector<std::int32_t> held;
    for (const RoutedToken& token : tokens_) {
      if (token.finished_here) held.push_back(token.col_band);
    }
    columns_.record_owners(held);
  }

 private:
  void start(int workers) {
    workers_ = NomadWorkers(workers);
    const auto nodes = static_cast<int>(ring_.size());
    for (const std::int32_t band : Random(seed_, Stream::kBlockOrder).permutation(columns_.n_bands())) {
      tokens_[band].col_band = band;
      tokens_[band].route = TokenRoute(nodes, band % nodes);
      if (band % nodes == here_) enqueue(tokens_[band]);
    }
  }

  // Returns false if the team must stop.
  bool work(int worker) {
    std::vector<std::int32_t> own_rows;
    for (std::int32_t band = worker; band < row_bands_; band += workers_.size()) own_rows.push_back(band);
    Random random(seed_, Stream::kBlockOrder, worker + 1);
    while (true) {
      BandToken* taken = nullptr;
      const auto has_token_or_is_done = [&] {
        if (worker == 0) announce_load();
        taken = workers_.take_by_priority(worker);
        return taken != nullptr || epochs_done_ == epochs_.count;
      };
      if (!team_.wait_until(worker, has_token_or_is_done)) return false;
      if (taken == nullptr) return true;
      RoutedToken& token = tokens_[taken->col_band];
      TokenRoute& route = token.route;
      if (!token.arrival.empty()) columns_.unpack(std::exchange(token.arrival, {}), route.bytes());
      random.shuffle(own_rows);
      for (const std::int32_t row_band : own_rows) {
        if (!team_.wait_until(worker, [] { return true; })) return false;
        if (worker == 0) announce_load();
        route.totals() += epochs_.visit(
            {row_band, token.col_band, route.epoch(), std::exchange(token.starts_epoch, false), route.weight(here_)});
      }
      if (!workers_.forward(token)) dispatch(token);
    }
  }

  void enqueue(RoutedToken& token) {
    ++backlog_;
    token.starts_epoch = token.route.at_epoch_boundary();
    const std::uint64_t epoch = static_cast<std::uint64_t>(token.route.epoch()) << 32U;
    Random random(seed_, Stream::kBands, epoch + token.col_band);
    token.unvisited = random.permutation(workers_.size());
    // Earlier epochs go first, in random order within each. First in, first out would repeat one order in every epoch,
    // which slows SGD's convergence.
    token.priority = epoch + (random.next() >> 32U);
    workers_.forward(token);
  }

  // For a token that has visited all of this rank's workers.
  void dispatch(RoutedToken& token) {
    --backlog_;
    TokenRoute& route = token.route;
    route.leave(here_);
    token.finished_here = route.epoch() == epochs_.count;
    if (route.at_epoch_boundary()) {
      send_control(kCoordinator, kTokenEpochDone, route.epoch() - 1, std::exchange(route.totals(), {}));
    }
    if (token.finished_here) return;
    const int next = route.next(here_, epochs_.count, [&](int node) { return overloaded_[ring_[node]].load(); });
    if (next == here_) return enqueue(token);
    TaggedMessage message = columns_.pack(token.col_band, kToken, route.bytes());
    route.write(message.body());
    columns_.queue().send(ring_[next], std::move(message));
  }

  // A rank is overloaded from when it has a quarter more than its share of the tokens, until it is back at that share.
  void announce_load() {
    const auto share = static_cast<std::int64_t>((tokens_.size() + ring_.size() - 1) / ring_.size());
    const bool overloaded = backlog_ > (announced_overload_ ? share : share + std::max<std::int64_t>(1, share / 4));
    if (overloaded != std::exchange(announced_overload_, overloaded))
      broadcast_control(kLoadChange, overloaded ? 1 : 0);
  }

  void send_control(int rank, Kind kind, std::int32_t number, const EpochTotals& totals) {
    TaggedMessage message = columns_.queue().allocate(kind, number, sizeof totals);
    std::memcpy(message.body(), &totals, sizeof totals);
    columns_.queue().send(rank, std::move(message));
  }
  void broadcast_control(Kind kind, std::int32_t number, const EpochTotals& totals = {}) {
    for (int rank = 0; rank < run_.ranks().size(); ++rank) send_control(rank, kind, number, totals);
  }

  void deliver(int from, TaggedMessage message) {
    const TaggedMessage::Header header = message.header();
    if (header.kind == kToken) {
      RoutedToken& token = tokens_[header.number];
      token.route.read(message.body());
      token.arrival = std::move(message);
      return enqueue(token);
    }
    EpochTotals totals;
    std::memcpy(&totals, message.body(), sizeof totals);
    if (header.kind == kTokenEpochDone) {
      count(header.number, totals);
    } else if (header.kind == kEpochDone) {
      epochs_.report(totals);
      ++epochs_done_;
    } else if (header.kind == kLoadChange) {
      overloaded_[from] = header.number != 0;
    } else {
      ++terminated_ranks_;
    }
  }

  void count(int epoch, const EpochTotals& totals) {
    pending_epochs_[epoch].totals += totals;
    ++pending_epochs_[epoch].tokens;
    for (; pending_epochs_[epochs_reported_].tokens == columns_.n_bands(); pending_epochs_.erase(epochs_reported_++)) {
      broadcast_control(kEpochDone, epochs_reported_, pending_epochs_[epochs_reported_].totals);
    }
  }

  struct PendingEpoch {
    EpochTotals totals;
    std::int32_t tokens = 0;
  };

  DistributedColumns& columns_;
  Run& run_;
  const Epochs& epochs_;
  std::int32_t row_bands_;
  std::uint64_t seed_;
  Shift team_;
  std::vector<int> ring_;  // the ranks that have rows
  int here_ = -1;
  NomadWorkers workers_;
  std::vector<RoutedToken> tokens_;
  std::vector<std::atomic<bool>> overloaded_;  // by rank, as last told
  std::atomic<std::int64_t> backlog_{0};
  std::atomic<int> epochs_done_{0};
  // Thread 0's own.
  bool announced_overload_ = false;
  int terminated_ranks_ = 0;
  std::map<int, PendingEpoch> pending_epochs_;
  int epochs_reported_ = 0;
};

}  // namespace

void visit_distributed_nomad(DistributedColumns& columns, std::int32_t row_bands, Random random, Run& run,
                             const Epochs& epochs) {
  columns.allgather();
  NomadNode(columns, row_bands, random, run, epochs).run();
}

GridShape shape_for_distributed_nomad(const Csr& matrix, Run& run) {
  // These sizes keep the overhead of a worker, a visit and a message small beside its updates. They are not tuned.
  constexpr std::int64_t kWorkerEntries = 1 << 14;
  constexpr std::int64_t kFewestInVisit = 32;
  constexpr std::int64_t kFewestTokens = 48;  // fewer mix the updates less well
  constexpr std::int64_t kColsInCache = 2048;
  constexpr std::int64_t kBlockEntries = 8192;  // messages are polled only between blocks
  Ranks& ranks = run.ranks();
  const std::int64_t workers = std::clamp<std::int64_t>(matrix.size() / kWorkerEntries, 1, run.threads());
  const std::int64_t all_workers = ranks.sum(workers);
  const std::int64_t wanted =
      std::max({NomadWorkers::kTokensPerWorker * all_workers, matrix.cols / kColsInCache, kFewestTokens});
  const std::int64_t most = ranks.sum(matrix.size()) / (all_workers * kFewestInVisit);
  const std::int64_t tokens = std::clamp<std::int64_t>(std::min(wanted, most), 1, matrix.cols);
  const std::int64_t bands_each = 1 + (matrix.size() / (tokens * workers * kBlockEntries));
  return {static_cast<std::int32_t>(workers * bands_each), static_cast<std::int32_t>(tokens)};
}

}  // namespace parlearn::detail
