#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "check.hpp"
#include "parlearn/datasets.hpp"
#include "parlearn/errors.hpp"
#include "schedule/block_grid.hpp"
#include "schedule/block_schedules.hpp"
#include "schedule/packed_grid.hpp"
#include "schedule/token_queue.hpp"

namespace parlearn::detail {
namespace {

using Schedule = void (*)(GridShape, Random, Run&, const VisitBlock&);
using Block = std::pair<std::int32_t, std::int32_t>;

constexpr std::array<int, 5> kThreadCounts{1, 2, 3, 16, 64};
constexpr std::array<Schedule, 3> kSchedules{visit_wavefront, visit_hogwild, visit_nomad};

void visit_on(int threads, Schedule schedule, GridShape shape, const VisitBlock& visit, std::uint64_t seed = 1) {
  const RunContext context{threads, {}, {}};
  Run run(context);
  schedule(shape, Random(seed, Stream::kBlockOrder), run, visit);
}

// Sleeps in a third of the blocks, so that threads overtake each other even on one core.
void delay(std::int32_t row_band, std::int32_t col_band) {
  Random random(row_band, Stream::kSynthetic, col_band);
  if (random.below(3) == 0) std::this_thread::sleep_for(std::chrono::microseconds(1 + random.below(200)));
}

// An update whose result depends on the order of the visits to each band.
struct BandHashes {
  explicit BandHashes(GridShape shape) : rows(shape.row_bands), cols(shape.col_bands) {}

  void visit(std::int32_t row_band, std::int32_t col_band) {
    const std::uint64_t row = rows[row_band];
    const std::uint64_t col = cols[col_band];
    delay(row_band, col_band);
    rows[row_band] = Random(row + col_band, Stream::kStart, col).next();
    cols[col_band] = Random(col + row_band, Stream::kReinitialization, row).next();
  }
  bool operator==(const BandHashes& other) const { return rows == other.rows && cols == other.cols; }

  std::vector<std::uint64_t> rows;
  std::vector<std::uint64_t> cols;
};

using Triples = std::vector<std::tuple<std::int32_t, std::int32_t, float>>;

// The entries in storage order, having checked that each row and each column lies in one band.
Triples checked_entries(const BlockGrid& grid, const Csr& matrix) {
  std::vector<std::int32_t> band_of_row(matrix.rows, -1);
  std::vector<std::int32_t> band_of_col(matrix.cols, -1);
  Triples entries;
  for (std::int32_t row_band = 0; row_band < grid.shape().row_bands; ++row_band) {
    for (std::int32_t col_band = 0; col_band < grid.shape().col_bands; ++col_band) {
      for (const Entry& entry : grid.block(grid.index(row_band, col_band))) {
        const std::int32_t earlier_row_band = std::exchange(band_of_row.at(entry.row), row_band);
        const std::int32_t earlier_col_band = std::exchange(band_of_col.at(entry.col), col_band);
        CHECK(earlier_row_band == -1 || earlier_row_band == row_band);
        CHECK(earlier_col_band == -1 || earlier_col_band == col_band);
        entries.emplace_back(entry.row, entry.col, entry.value);
      }
    }
  }
  return entries;
}

TEST(block_grid_holds_each_entry_once_in_disjoint_bands) {
  const RunContext serial_context{1, {}, {}};
  const RunContext parallel_context{16, {}, {}};
  Run serial(serial_context);
  Run parallel(parallel_context);
  const std::vector<std::array<int, 3>> sizes = {{1, 1, 1}, {2, 9000, 9000}, {9000, 2, 9000}, {900, 400, 30000}};
  for (const auto& [rows, cols, size] : sizes) {
    const Ratings ratings = make_ratings(rows, cols, size, 5, serial_context);
    Triples expected;
    for (int at = 0; at < size; ++at)
      expected.emplace_back(ratings.users[at], ratings.items[at], 2 * ratings.values[at]);
    std::sort(expected.begin(), expected.end());
    const Csr matrix = sort_into_rows(ratings.events(), rows, cols, 0, serial);
    const Buffer<std::int32_t> col_sizes = column_sizes(matrix, serial);
    const GridShape for_tokens = shape_for_nomad(matrix, 3);
    const int workers = std::min(3, choose_grid_shape(matrix).row_bands);
    CHECK(for_tokens.row_bands % workers == 0 && for_tokens.col_bands <= cols);
    for (const GridShape shape : {choose_grid_shape(matrix), for_tokens, GridShape{1, 1}, GridShape{64, 7}}) {
      Triples entries = checked_entries(BlockGrid(matrix, col_sizes, 2, shape, 9, serial), matrix);
      CHECK(entries == checked_entries(BlockGrid(matrix, col_sizes, 2, shape, 9, parallel), matrix));
      std::sort(entries.begin(), entries.end());
      CHECK(entries == expected);
    }
  }
}

TEST(packed_block_grid_gives_the_entries_of_a_plain_one_in_its_order) {
  const RunContext context{3, {}, {}};
  Run run(context);
  // Bands of no rows, of exactly one word, and of several; rows with no entries, and with many in a block.
  for (const auto& [rows, cols, size] : {std::array{1, 1, 1}, {64, 50, 2000}, {128, 300, 600}, {900, 400, 30000}}) {
    const Csr matrix = sort_into_rows(make_ratings(rows, cols, size, 5, context).events(), rows, cols, 0, run);
    const SparseView view{rows, cols, matrix.offsets, matrix.indices, Span<const float>(matrix.values)};
    std::vector<std::int32_t> row_sizes(rows);
    for (int row = 0; row < rows; ++row) row_sizes[row] = static_cast<std::int32_t>(matrix.row_size(row));
    for (const GridShape shape : {GridShape{1, 1}, {1, 5}, {3, 7}, {200, 40}}) {
      const std::vector<std::int32_t> bands = partition_columns(column_sizes(matrix, run), shape.col_bands, 9);
      const PackedGrid packed(view, row_sizes, bands, shape, 9, run);
      Triples entries;
      for (std::int32_t block = 0; block < packed.n_blocks(); ++block) {
        packed.for_each(
            block / shape.col_bands, block % shape.col_bands,
            [&](std::int32_t row, std::uint32_t col, float value) { entries.emplace_back(row, col, value); });
      }
      CHECK(entries == checked_entries(BlockGrid::with_col_bands(matrix, bands, shape, 9, run), matrix));
    }
  }
}

TEST(block_grid_bands_hold_similar_numbers_of_entries) {
  const RunContext context{1, {}, {}};
  Run run(context);
  const Csr matrix = sort_into_rows(make_ratings(900, 2000, 60000, 5, context).events(), 900, 2000, 0, run);
  const Buffer<std::int32_t> col_sizes = column_sizes(matrix, run);
  // A band misses its share by less than one row or column.
  for (const auto& [shape, longest] : {std::pair{GridShape{5, 1}, 2000}, {GridShape{1, 5}, 900}}) {
    const BlockGrid grid(matrix, col_sizes, 1, shape, 9, run);
    for (int band = 0; band < 5; ++band) CHECK_NEAR(grid.block(band).size(), 12000, longest);
  }
}

TEST(each_schedule_visits_each_block_once) {
  for (const Schedule schedule : kSchedules) {
    for (const int threads : kThreadCounts) {
      // The tall shapes give NOMAD more workers than tokens.
      for (const GridShape shape : {GridShape{1, 1}, {1, 9}, {70, 1}, {70, 2}, {23, 17}}) {
        std::vector<std::atomic<int>> visits(shape.row_bands * shape.col_bands);
        visit_on(threads, schedule, shape, [&](std::int32_t row_band, std::int32_t col_band) {
          CHECK(col_band >= 0 && col_band < shape.col_bands);
          ++visits.at((row_band * shape.col_bands) + col_band);
        });
        for (const std::atomic<int>& times : visits) CHECK(times == 1);
      }
    }
  }
}

TEST(schedules_never_run_two_blocks_of_a_band_at_once) {
  constexpr GridShape kShape{66, 6};
  for (const Schedule schedule : kSchedules) {
    for (const int threads : {2, 3, 16, 64}) {
      std::vector<std::atomic<int>> in_row(kShape.row_bands);
      std::vector<std::atomic<int>> in_col(kShape.col_bands);
      visit_on(threads, schedule, kShape, [&](std::int32_t row_band, std::int32_t col_band) {
        const int row_visitors = ++in_row[row_band];
        const int col_visitors = ++in_col[col_band];
        CHECK(row_visitors == 1);
        if (schedule != visit_hogwild) CHECK(col_visitors == 1);
        delay(row_band, col_band);
        --in_row[row_band];
        --in_col[col_band];
      });
    }
  }
}

TEST(visit_wavefront_gives_every_band_the_serial_order) {
  constexpr GridShape kShape{30, 11};
  const auto hashes_on = [&](int threads, std::uint64_t seed) {
    BandHashes hashes(kShape);
    visit_on(
        threads, visit_wavefront, kShape, [&](std::int32_t row, std::int32_t col) { hashes.visit(row, col); }, seed);
    return hashes;
  };
  const BandHashes serial = hashes_on(1, 1);
  for (const int threads : {2, 3, 16, 64}) CHECK(hashes_on(threads, 1) == serial);
  CHECK(!(hashes_on(1, 2) == serial));
}

TEST(visit_nomad_equals_a_serial_replay_of_its_log) {
  for (const GridShape shape : {GridShape{20, 13}, {64, 2}}) {
    for (const int threads : kThreadCounts) {
      BandHashes hashes(shape);
      std::vector<Block> log(shape.row_bands * shape.col_bands);
      std::atomic<int> logged{0};
      visit_on(threads, visit_nomad, shape, [&](std::int32_t row_band, std::int32_t col_band) {
        // Relaxed, so that only the schedule orders the updates.
        log.at(logged.fetch_add(1, std::memory_order_relaxed)) = {row_band, col_band};
        hashes.visit(row_band, col_band);
      });
      BandHashes replayed(shape);
      for (const auto& [row_band, col_band] : log) replayed.visit(row_band, col_band);
      CHECK(replayed == hashes);
    }
  }
}

TEST(an_exception_ends_each_schedule) {
  for (const Schedule schedule : kSchedules) {
    for (const int threads : kThreadCounts) {
      for (const int failing_visit : {0, 150, 70 * 5 - 1}) {
        std::atomic<int> visits{0};
        CHECK_THROWS(std::range_error, "planted", visit_on(threads, schedule, {70, 5}, [&](std::int32_t, std::int32_t) {
                       if (visits++ == failing_visit) throw std::range_error("planted");
                     }));
      }
    }
  }
}

TEST(an_interrupt_ends_each_schedule) {
  constexpr GridShape kShape{64, 2000};
  for (const Schedule schedule : kSchedules) {
    for (const int threads : {1, 16}) {
      const RunContext context{threads, [] { return true; }, {}};
      Run run(context);
      std::atomic<int> visits{0};
      CHECK_THROWS(Interrupted, "interrupted",
                   schedule(kShape, Random(1, Stream::kBlockOrder), run, [&](std::int32_t, std::int32_t) {
                     ++visits;
                     std::this_thread::sleep_for(std::chrono::milliseconds(1));
                   }));
      CHECK(visits < kShape.row_bands * kShape.col_bands / 2);
    }
  }
}

TEST(token_queue_loses_nothing_and_keeps_each_producers_order) {
  constexpr int kProducers = 4;
  constexpr int kEach = 20000;
  struct Message : QueueLink {
    int producer = -1;
    int number = -1;
  };
  std::vector<Message> messages(kProducers * kEach);
  TokenQueue queue;
  CHECK(queue.pop() == nullptr);
  std::atomic<int> finished{0};
  std::vector<std::thread> producers;
  producers.reserve(kProducers);
  for (int producer = 0; producer < kProducers; ++producer) {
    producers.emplace_back([&, producer] {
      for (int number = 0; number < kEach; ++number) {
        Message& message = messages[(producer * kEach) + number];
        message.producer = producer;
        message.number = number;
        queue.push(&message);
        if (number % 500 == 0) std::this_thread::yield();
      }
      ++finished;
    });
  }
  std::vector<Block> received;
  for (bool last_look = false; !last_look; std::this_thread::yield()) {
    last_look = finished == kProducers;
    while (const auto* message = static_cast<const Message*>(queue.pop())) {
      received.emplace_back(message->producer, message->number);
    }
  }
  for (std::thread& producer : producers) producer.join();

  std::array<int, kProducers> next{};
  for (const auto& [producer, number] : received) CHECK(number == next.at(producer)++);
  CHECK(received.size() == messages.size() && queue.backlog() == 0);
  queue.push(messages.data());
  CHECK(queue.backlog() == 1 && queue.pop() == messages.data());
}

}  // namespace
}  // namespace parlearn::detail
