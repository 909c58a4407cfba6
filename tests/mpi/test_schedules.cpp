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
#include "schedule/crew.hpp"
#include "schedule/nomad.hpp"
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
    std::int32_t deal;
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

  [[nodiscard]] detail::TravellingColumns& columns() { return columns_; }

  void deal(std::int32_t number) {
    deal_ = number;
    columns_.deal(bands_in(number), n_bands_);
  }

  void visit(std::int32_t row_band, std::int32_t col_band, double weight = 1) {
    std::int64_t time = row_times_[row_band];
    for (const std::int32_t col : columns_.cols_of(col_band)) time = std::max(time, col_times_[col]);
    row_times_[row_band] = ++time;
    for (const std::int32_t col : columns_.cols_of(col_band)) col_times_[col] = time;
    const Visit visit{time, (run_.ranks().rank() * kRowBands) + row_band, col_band, deal_, static_cast<float>(weight)};
    step(visit);
    const std::scoped_lock lock(mutex_);
    log_.push_back(visit);
  }

  // Returns all ranks' visits.
  std::vector<Visit> check_against_replay() {
    columns_.share();
    std::vector<Visit> visits = run_.ranks().gather<Visit>(log_);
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
  [[nodiscard]] std::vector<std::int32_t> bands_in(std::int32_t deal) const {
    std::vector<std::int32_t> bands = Random(deal, Stream::kBands).permutation(kCols);
    for (std::int32_t& band : bands) band %= n_bands_;
    return bands;
  }

  void step(const Visit& visit) {
    const std::vector<std::int32_t> bands = bands_in(visit.deal);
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
  detail::TravellingColumns columns_;
  std::int32_t deal_ = 0;
  std::mutex mutex_;
  std::vector<Visit> log_;
};

// Now and then, and differently in each run.
void dawdle() {
  if (std::chrono::steady_clock::now().time_since_epoch().count() / 64 % 16 != 0) return;
  std::this_thread::sleep_for(std::chrono::microseconds(200));
}

// Two passes on one deal, and one on another.
std::array<std::vector<float>, 2> train_round_ring(std::int32_t n_bands, Run& run) {
  Training training(n_bands, run);
  for (int pass = 0; pass < 3; ++pass) {
    if (pass != 1) training.deal(pass);
    detail::visit_round_ring(training.columns(), kRowBands, Random(pass, Stream::kBlockOrder), run,
                             [&](std::int32_t row_band, std::int32_t col_band, int /*thread*/) {
                               dawdle();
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
    on_ranks(size, 1, [&](Run& run) { expected = train_round_ring(n_bands, run); });
    on_ranks(size, 3, [&](Run& run) { CHECK(train_round_ring(n_bands, run) == expected); });
  }
}

// Returns how many visits each rank made. Rank 2 has no rows.
std::vector<int> check_laps(std::int32_t n_bands, int laps, int slow_rank, Run& run) {
  const int rank = run.ranks().rank();
  const int size = run.ranks().size();
  const int stations = size > 2 ? size - 1 : size;
  Training training(n_bands, run);
  training.deal(0);
  std::atomic<int> laps_opened{0};
  const auto visit = [&](const detail::TokenVisit& at) {
    dawdle();
    if (rank == slow_rank) std::this_thread::sleep_for(std::chrono::microseconds(300));
    CHECK(at.weight > 0 && at.weight <= 2);
    laps_opened += at.opens_lap ? 1 : 0;
    training.visit(at.row_band, at.col_band, at.weight);
    return detail::Tally{static_cast<double>(at.lap), 1};
  };
  int reports = 0;
  const auto report = [&](const detail::Tally& lap) {
    CHECK(lap.count == n_bands * stations * kRowBands && lap.sum == lap.count * reports++);
  };
  detail::visit_by_roaming_tokens(training.columns(), rank == 2 ? 0 : kRowBands, Random(0, Stream::kBlockOrder), run,
                                  {laps, visit, report});
  CHECK(reports == laps && run.ranks().sum(laps_opened.load()) == laps * n_bands);

  std::vector<int> visits(size);
  std::vector<double> weights(size * kRowBands * n_bands);
  for (const auto& made : training.check_against_replay()) {
    ++visits[made.row_band / kRowBands];
    weights[(made.row_band * n_bands) + made.col_band] += made.weight;
  }
  for (std::size_t block = 0; block < weights.size(); ++block) {
    CHECK_NEAR(weights[block], block / n_bands / kRowBands == 2 ? 0 : laps, 1.001 - (1.0 / stations));
  }
  return visits;
}

TEST(roaming_tokens_are_all_counted_and_equal_a_serial_replay) {
  on_every_size(2, [](Run& run) { check_laps(run.ranks().size() == 4 ? 2 : 17, 4, -1, run); });
}

TEST(roaming_tokens_pass_a_slow_rank_by_and_keep_its_weight) {
  on_ranks(2, 1, [](Run& run) {
    const std::vector<int> visits = check_laps(8, 12, 1, run);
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
        return detail::Tally{};
      };
      const auto train = [&] {
        Training training(6, run);
        training.deal(0);
        const Random order(0, Stream::kBlockOrder);
        if (!by_tokens) return detail::visit_round_ring(training.columns(), kRowBands, order, run, visit);
        detail::visit_by_roaming_tokens(training.columns(), kRowBands, order, run, {3, visit, [](auto /*lap*/) {}});
      };
      CHECK_THROWS(std::runtime_error, "a bad block", run.ranks().collective_scope("test", train));
    });
  }
}

TEST(a_worker_takes_tokens_by_turn_and_counts_those_that_wait) {
  detail::Crew crew(2);
  std::vector<detail::BandToken> tokens(4);
  const auto hand = [&](int token, std::uint64_t turn, std::vector<std::int32_t> workers) {
    tokens[token].turn = turn;
    tokens[token].unvisited = std::move(workers);
    crew.forward(tokens[token]);
  };
  hand(0, 9, {0});
  hand(1, 5, {0});
  CHECK(crew.take_by_turn(0) == &tokens[1]);
  hand(2, 1, {0, 1});
  hand(3, 7, {0});
  CHECK(crew.take_by_turn(1) == &tokens[2]);
  CHECK(crew.take_by_turn(0) == &tokens[3]);
  CHECK(crew.take_by_turn(0) == tokens.data());
  CHECK(crew.take_by_turn(0) == nullptr);
}

}  // namespace
}  // namespace parlearn::test
