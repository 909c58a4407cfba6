// The schedules that cross ranks, with real SGD updates, against a serial replay of what they did.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

#include "core/dense.hpp"
#include "job.hpp"
#include "kernels/dispatch.hpp"
#include "schedule/nomad.hpp"
#include "schedule/nomad_workers.hpp"
#include "schedule/ring.hpp"

namespace parlearn::test {
namespace {

using detail::Random;
using detail::Run;
using detail::Stream;

constexpr std::int32_t kRowBands = 3;
constexpr std::int32_t kBandRows = 2;
constexpr std::int32_t kCols = 40;
constexpr std::int64_t kFactors = 5;

struct Rows {
  Rows(std::int32_t count, Random random) : factors(count, kFactors), states(count) {
    for (std::int32_t row = 0; row < count; ++row) {
      std::generate_n(factors.row(row), kFactors, [&] { return static_cast<float>(random.uniform() - 0.5); });
      states[row] = {{1, 1}, 1, 0, {0.1F, 0.1F}};
    }
  }

  [[nodiscard]] std::vector<float> numbers(std::int32_t begin, std::int32_t end) const {
    std::vector<float> all(factors.row(begin), factors.row(end));
    for (std::int32_t row = begin; row < end; ++row) all.insert(all.end(), {states[row].bias, states[row].squares[0]});
    return all;
  }

  detail::Matrix factors;
  detail::Buffer<kernels::SgdRow> states;
};

// A full matrix, with room for the rows of all ranks. Each visit to a column band is stamped by a logical clock
// (Lamport, 1978), which travels with the columns, so that the stamps sort all visits into a causal order.
class Training {
 public:
  struct Visit {
    std::int64_t time;
    std::int32_t row_band;  // counted through all ranks
    std::int32_t col_band;
    std::int32_t partition;
    float weight;
  };

  Training(std::int32_t n_bands, Run& run)
      : run_(run),
        n_bands_(n_bands),
        users_(run.ranks().size() * kRowBands * kBandRows, Random(1, Stream::kStart)),
        items_(kCols, Random(2, Stream::kStart)),
        columns_(run) {
    columns_.start({{items_.factors.row(0), 4 * items_.factors.stride(), 4 * kFactors},
                    {items_.states.data(), sizeof(kernels::SgdRow), 16},
                    {col_times_.data(), 8, 8}});
  }

  [[nodiscard]] detail::DistributedColumns& columns() { return columns_; }

  void partition(std::int32_t number) {
    partition_ = number;
    columns_.assign_bands(bands_in(number), n_bands_);
  }

  void visit(std::int32_t row_band, std::int32_t col_band, double weight = 1) {
    std::int64_t time = row_times_[row_band];
    for (const std::int32_t col : columns_.cols_of(col_band)) time = std::max(time, col_times_[col]);
    row_times_[row_band] = ++time;
    for (const std::int32_t col : columns_.cols_of(col_band)) col_times_[col] = time;
    const Visit visit{time, (run_.ranks().rank() * kRowBands) + row_band, col_band, partition_,
                      static_cast<float>(weight)};
    step(visit);
    const std::scoped_lock lock(mutex_);
    log_.push_back(visit);
  }

  // Returns all ranks' visits.
  std::vector<Visit> check_against_replay() {
    columns_.allgather();
    std::vector<Visit> visits = run_.ranks().allgatherv<Visit>(log_);
    std::sort(visits.begin(), visits.end(),
              [](const Visit& left, const Visit& right) { return left.time < right.time; });
    Training serial(n_bands_, run_);
    for (const Visit& visit : visits) serial.step(visit);
    CHECK(serial.own_numbers() == own_numbers());
    CHECK(Training(n_bands_, run_).own_numbers() != own_numbers());
    return visits;
  }

  // The rank's own rows, and all the columns.
  [[nodiscard]] std::array<std::vector<float>, 2> own_numbers() const {
    const std::int32_t first = run_.ranks().rank() * kRowBands * kBandRows;
    return {users_.numbers(first, first + (kRowBands * kBandRows)), items_.numbers(0, kCols)};
  }

 private:
  [[nodiscard]] std::vector<std::int32_t> bands_in(std::int32_t partition) const {
    std::vector<std::int32_t> bands = Random(partition, Stream::kBands).permutation(kCols);
    for (std::int32_t& band : bands) band %= n_bands_;
    return bands;
  }

  void step(const Visit& visit) {
    const std::vector<std::int32_t> bands = bands_in(visit.partition);
    std::vector<detail::Entry> block;
    for (std::int32_t row = visit.row_band * kBandRows; row < (visit.row_band + 1) * kBandRows; ++row) {
      for (std::int32_t col = 0; col < kCols; ++col) {
        if (bands[col] == visit.col_band) block.push_back({row, col, static_cast<float>((row * col % 3) - 1)});
      }
    }
    kernels::active().factorization.sgd_block(
        {block.data(), static_cast<std::int64_t>(block.size()), users_.factors.row(0), items_.factors.row(0),
         users_.states.data(), items_.states.data(), users_.factors.stride(), 0.1F * visit.weight, 0.02F, false});
  }

  Run& run_;
  std::int32_t n_bands_;
  Rows users_;
  Rows items_;
  std::array<std::int64_t, kRowBands> row_times_{};
  std::array<std::int64_t, kCols> col_times_{};
  detail::DistributedColumns columns_;
  std::int32_t partition_ = 0;
  std::mutex mutex_;
  std::vector<Visit> log_;
};

// Now and then, and differently in each run.
void random_delay() {
  if (std::chrono::steady_clock::now().time_since_epoch().count() / 64 % 16 != 0) return;
  std::this_thread::sleep_for(std::chrono::microseconds(200));
}

// Two passes on one partition, and one on another.
std::array<std::vector<float>, 2> train_dsgd(std::int32_t n_bands, Run& run) {
  Training training(n_bands, run);
  for (int pass = 0; pass < 3; ++pass) {
    if (pass != 1) training.partition(pass);
    detail::visit_dsgd_ring(training.columns(), kRowBands, Random(pass, Stream::kBlockOrder), run,
                            [&](std::int32_t row_band, std::int32_t col_band, int /*thread*/) {
                              random_delay();
                              training.visit(row_band, col_band);
                            });
  }
  std::vector<int> visits(run.ranks().size() * kRowBands * n_bands);
  for (const auto& visit : training.check_against_replay()) ++visits[(visit.row_band * n_bands) + visit.col_band];
  CHECK(visits == std::vector<int>(visits.size(), 3));
  return training.own_numbers();
}

TEST(the_ring_equals_one_serial_order_at_any_thread_counts) {
  for (int size = 1; size <= job_size(); ++size) {
    const std::int32_t n_bands = size == 4 ? 2 : 13;
    std::array<std::vector<float>, 2> expected;
    on_ranks(size, 1, [&](Run& run) { expected = train_dsgd(n_bands, run); });
    on_ranks(size, 3, [&](Run& run) { CHECK(train_dsgd(n_bands, run) == expected); });
  }
}

// Returns how many visits each rank made. Rank 2 has no rows.
std::vector<int> check_epochs(std::int32_t n_bands, int epochs, int slow_rank, Run& run) {
  const int rank = run.ranks().rank();
  const int size = run.ranks().size();
  const int nodes = size > 2 ? size - 1 : size;
  Training training(n_bands, run);
  training.partition(0);
  std::atomic<int> epochs_started{0};
  const auto visit = [&](const detail::TokenVisit& at) {
    random_delay();
    if (rank == slow_rank) std::this_thread::sleep_for(std::chrono::microseconds(300));
    CHECK(at.weight > 0 && at.weight <= 2);
    epochs_started += at.starts_epoch ? 1 : 0;
    training.visit(at.row_band, at.col_band, at.weight);
    return detail::EpochTotals{static_cast<double>(at.epoch), 1};
  };
  int reports = 0;
  const auto report = [&](const detail::EpochTotals& epoch) {
    CHECK(epoch.count == n_bands * nodes * kRowBands && epoch.sum == epoch.count * reports++);
  };
  detail::visit_distributed_nomad(training.columns(), rank == 2 ? 0 : kRowBands, Random(0, Stream::kBlockOrder), run,
                                  {epochs, visit, report});
  CHECK(reports == epochs && run.ranks().sum(epochs_started.load()) == epochs * n_bands);

  std::vector<int> visits(size);
  std::vector<double> weights(size * kRowBands * n_bands);
  for (const auto& made : training.check_against_replay()) {
    ++visits[made.row_band / kRowBands];
    weights[(made.row_band * n_bands) + made.col_band] += made.weight;
  }
  for (std::size_t block = 0; block < weights.size(); ++block) {
    CHECK_NEAR(weights[block], block / n_bands / kRowBands == 2 ? 0 : epochs, 1.001 - (1.0 / nodes));
  }
  return visits;
}

TEST(distributed_nomad_counts_every_token_and_equals_a_serial_replay) {
  on_every_size(2, [](Run& run) { check_epochs(run.ranks().size() == 4 ? 2 : 17, 4, -1, run); });
}

TEST(distributed_nomad_skips_a_slow_rank_and_keeps_its_weight) {
  on_ranks(2, 1, [](Run& run) {
    const std::vector<int> visits = check_epochs(8, 12, 1, run);
    CHECK(visits[0] > visits[1]);
  });
}

TEST(an_exception_ends_the_schedules_on_all_ranks) {
  for (const bool by_tokens : {false, true}) {
    on_transport(3, [&](detail::Transport& transport) {
      RunContext context;
      context.n_jobs = 2;
      Run run(context, &transport);
      const auto visit = [&](auto... /*block*/) {
        if (transport.rank() == 1) throw std::runtime_error("a bad block");
        return detail::EpochTotals{};
      };
      const auto train = [&] {
        Training training(6, run);
        training.partition(0);
        const Random order(0, Stream::kBlockOrder);
        if (!by_tokens) return detail::visit_dsgd_ring(training.columns(), kRowBands, order, run, visit);
        detail::visit_distributed_nomad(training.columns(), kRowBands, order, run, {3, visit, [](auto /*epoch*/) {}});
      };
      CHECK_THROWS(std::runtime_error, "a bad block", run.ranks().collective_scope("test", train));
    });
  }
}

TEST(a_worker_takes_tokens_by_priority_and_counts_those_that_wait) {
  detail::NomadWorkers pool(2);
  std::vector<detail::BandToken> tokens(4);
  const auto hand = [&](int token, std::uint64_t priority, std::vector<std::int32_t> workers) {
    tokens[token].priority = priority;
    tokens[token].unvisited = std::move(workers);
    pool.forward(tokens[token]);
  };
  hand(0, 9, {0});
  hand(1, 5, {0});
  CHECK(pool.take_by_priority(0) == &tokens[1]);
  hand(2, 1, {0, 1});
  hand(3, 7, {0});
  CHECK(pool.take_by_priority(1) == &tokens[2]);
  CHECK(pool.take_by_priority(0) == &tokens[3]);
  CHECK(pool.take_by_priority(0) == tokens.data());
  CHECK(pool.take_by_priority(0) == nullptr);
}

}  // namespace
}  // namespace parlearn::test
