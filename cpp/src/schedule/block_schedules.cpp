#include "schedule/block_schedules.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <vector>

#include "schedule/nomad_workers.hpp"
#include "support/backoff.hpp"
#include "support/sanitizers.hpp"

namespace parlearn::detail {
namespace {

struct alignas(64) Counter {
  std::atomic<std::int64_t> value{0};
};

// One epoch of every token. It ends when all have finished: empty queues alone do not mean that none is being
// processed.
class Epoch {
 public:
  void start(GridShape shape, Random& random, int workers) {
    workers_ = NomadWorkers(workers);
    tokens_.resize(shape.col_bands);
    const std::vector<std::int32_t> col_order = random.permutation(shape.col_bands);
    for (std::int32_t place = 0; place < shape.col_bands; ++place) {
      tokens_[place].col_band = col_order[place];
      tokens_[place].unvisited = random.permutation(workers);
      forward(tokens_[place]);
    }
  }

  [[nodiscard]] bool finished() const { return finished_tokens_.load() == tokens_.size(); }
  BandToken* take(int worker) { return workers_.take(worker); }
  void forward(BandToken& token) {
    if (!workers_.forward(token)) ++finished_tokens_;
  }

 private:
  NomadWorkers workers_;
  std::vector<BandToken> tokens_;
  std::atomic<std::size_t> finished_tokens_{0};
};

// Each sweep starts `stagger` column bands later than the last.
template <class Visit>
void sweep_in_order(GridShape shape, Random random, std::int64_t stagger, Run& run, const Visit& visit) {
  const std::vector<std::int32_t> row_order = random.permutation(shape.row_bands);
  const std::vector<std::int32_t> col_order = random.permutation(shape.col_bands);
  std::vector<Counter> sweeps_done(shape.col_bands);
  // Sweeps are handed out in order, so whoever is waited for is already running.
  run.for_each(shape.row_bands, [&](std::int64_t sweep, int thread) {
    for (std::int64_t step = 0; step < shape.col_bands; ++step) {
      const std::int32_t col_band = col_order[((stagger * sweep) + step) % shape.col_bands];
      std::atomic<std::int64_t>& done = sweeps_done[col_band].value;
      for (Backoff backoff;; backoff.wait()) {
        if (run.stopping(thread)) return;
        if (done.load(std::memory_order_acquire) == sweep) break;
      }
      visit(row_order[sweep], col_band, thread);
      done.store(sweep + 1, std::memory_order_release);
    }
  });
}

}  // namespace

void visit_wavefront(GridShape shape, Random random, Run& run, const VisitBlock& visit) {
  // Without the stagger, some columns would always meet rows that have yet to be updated.
  sweep_in_order(shape, random, 1, run,
                 [&](std::int32_t row_band, std::int32_t col_band, int /*thread*/) { visit(row_band, col_band); });
}

void visit_pipelined(GridShape shape, Random random, Run& run,
                     const std::function<void(std::int32_t, std::int32_t, int)>& visit) {
  sweep_in_order(shape, random, 0, run, visit);
}

void visit_hogwild(GridShape shape, Random random, Run& run, const VisitBlock& visit) {
  const std::vector<std::int32_t> row_order = random.permutation(shape.row_bands);
  const std::uint64_t seed = random.next();
  run.for_each(shape.row_bands, [&](std::int64_t sweep, int thread) {
    for (const std::int32_t col_band : Random(seed, Stream::kBlockOrder, sweep).permutation(shape.col_bands)) {
      if (run.stopping(thread)) return;
      [[maybe_unused]] const DeliberateRaces on_columns;
      visit(row_order[sweep], col_band);
    }
  });
}

void visit_nomad(GridShape shape, Random random, Run& run, const VisitBlock& visit) {
  const std::vector<std::int32_t> row_order = random.permutation(shape.row_bands);
  Epoch epoch;
  std::once_flag started;  // OpenMP may grant fewer threads than were asked for
  run.team(shape.row_bands, [&](int worker, int workers) {
    std::call_once(started, [&] { epoch.start(shape, random, workers); });
    Backoff backoff;
    while (!epoch.finished() && !run.stopping(worker)) {
      BandToken* token = epoch.take(worker);
      if (token == nullptr) {
        backoff.wait();
        continue;
      }
      for (const std::int32_t row_band : row_order) {
        if (row_band % workers != worker) continue;
        if (run.stopping(worker)) return;
        visit(row_band, token->col_band);
      }
      epoch.forward(*token);
      backoff = {};
    }
  });
}

GridShape shape_for_nomad(const Csr& matrix, int workers) {
  const GridShape shape = choose_grid_shape(matrix);
  // Workers beyond the data's own row bands would only pass tokens on.
  workers = std::min(workers, shape.row_bands);
  const std::int64_t wanted = std::max<std::int64_t>(shape.col_bands, NomadWorkers::kTokensPerWorker * workers);
  return {(shape.row_bands + workers - 1) / workers * workers,
          static_cast<std::int32_t>(std::min<std::int64_t>(wanted, matrix.cols))};
}

}  // namespace parlearn::detail
