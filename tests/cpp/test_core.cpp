#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <set>
#include <thread>
#include <tuple>
#include <vector>

#include "check.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "events/event_checks.hpp"
#include "linalg/cholesky.hpp"
#include "parlearn/datasets.hpp"
#include "parlearn/errors.hpp"
#include "support/random.hpp"
#include "support/system_limits.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<int, 5> kThreadCounts{1, 2, 3, 16, 64};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

RunContext on_threads(int threads) { return {threads, {}, {}}; }

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

TEST(run_gives_every_index_to_one_thread) {
  for (const int threads : kThreadCounts) {
    const RunContext context = on_threads(threads);
    Run run(context);
    CHECK(run.threads() == threads);
    for (const int count : {0, 1, 2, 63, 5000}) {
      std::vector<std::atomic<int>> visits(count);
      run.for_each(count, [&](std::int64_t index, int thread) {
        CHECK(thread >= 0 && thread < threads);
        ++visits.at(index);
      });
      run.for_ranges(count, 7, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
        CHECK(begin % 7 == 0 && (end == begin + 7 || end == count));
        for (std::int64_t index = begin; index < end; ++index) visits.at(index) += 100;
      });
      for (const std::atomic<int>& times : visits) CHECK(times == 101);
    }
  }
}

TEST(run_bounds_the_number_of_threads) {
  const RunContext too_many = on_threads(4097);
  CHECK_THROWS(std::invalid_argument, "n_jobs must be at most 4096, got 4097", Run(too_many));
  const RunContext too_few = on_threads(std::numeric_limits<int>::min());
  CHECK(Run(too_few).threads() == 1);
}

TEST(run_rethrows_from_any_thread_and_stops_the_others) {
  for (const int threads : kThreadCounts) {
    const RunContext context = on_threads(threads);
    Run run(context);
    for (const bool last_fails : {false, true}) {
      const auto body = [&](int thread, int team_size) {
        if (thread == (last_fails ? team_size - 1 : 0)) throw std::range_error("planted");
        while (!run.stopping(thread)) nap();
      };
      CHECK_THROWS(std::range_error, "planted", run.team(threads, body));
    }
    CHECK_THROWS(std::range_error, "all", run.team(threads, [](int, int) { throw std::range_error("all"); }));
    CHECK(run.sum(100, [](std::int64_t index, int /*thread*/) { return static_cast<double>(index); }) == 4950);
  }
}

TEST(run_is_interrupted_from_the_calling_thread_only) {
  for (const int threads : {1, 16}) {
    std::atomic<int> polls{0};
    std::atomic<int> strays{0};
    RunContext context = on_threads(threads);
    context.should_stop = [&, caller = std::this_thread::get_id()] {
      if (std::this_thread::get_id() != caller) ++strays;
      return ++polls == 2;
    };
    Run run(context);
    const int count = 20000 * threads;
    std::atomic<int> done{0};
    CHECK_THROWS(Interrupted, "interrupted", run.for_each(count, [&](std::int64_t /*index*/, int /*thread*/) {
      nap();
      ++done;
    }));
    CHECK(polls == 2 && strays == 0 && done < count);
  }
}

TEST(run_sums_in_index_order_on_any_threads) {
  Random random(1, Stream::kSynthetic);
  std::vector<double> terms(5000);
  for (double& term : terms) term = random.normal() * std::exp(20 * random.uniform());
  const double forward = std::accumulate(terms.begin(), terms.end(), 0.0);
  CHECK(forward != std::accumulate(terms.rbegin(), terms.rend(), 0.0));
  for (const int threads : kThreadCounts) {
    const RunContext context = on_threads(threads);
    CHECK(Run(context).sum(5000, [&](std::int64_t index, int /*thread*/) { return terms[index]; }) == forward);
  }
}

#if defined(__x86_64__) || defined(__aarch64__)
bool flushes_denormals() {
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  const volatile float half = smallest_normal / 2;
  return half == 0;
}

TEST(run_flushes_denormals_inside_a_region_only) {
  for (const int threads : {1, 3}) {
    const RunContext context = on_threads(threads);
    Run run(context);
    run.team(threads, [](int, int) { CHECK(flushes_denormals()); });
    CHECK(!flushes_denormals());
    CHECK_THROWS(std::range_error, "planted", run.team(threads, [](int, int) { throw std::range_error("planted"); }));
    CHECK(!flushes_denormals());
  }
}
#endif

TEST(random_streams_repeat_and_do_not_overlap) {
  std::set<std::uint64_t> seen;
  std::size_t draws = 0;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    for (const Stream purpose : {Stream::kStart, Stream::kReinitialization, Stream::kBands}) {
      for (std::uint64_t key = 0; key < 8; ++key) {
        Random stream(seed, purpose, key);
        Random again(seed, purpose, key);
        for (int draw = 0; draw < 20; ++draw, ++draws) {
          const std::uint64_t bits = stream.next();
          CHECK(bits == again.next());
          seen.insert(bits);
        }
      }
    }
  }
  CHECK(seen.size() == draws);
}

TEST(random_draws_have_their_distributions) {
  constexpr int kDraws = 120000;
  Random random(2, Stream::kSynthetic);
  std::array<double, 3> moments{};
  std::array<double, 7> faces{};
  std::array<double, 9> first_two{};
  for (int draw = 0; draw < kDraws; ++draw) {
    const double normal = random.normal();
    moments[0] += normal / kDraws;
    moments[1] += normal * normal / kDraws;
    moments[2] += std::pow(normal, 4) / kDraws;
    faces.at(random.below(7)) += 1.0 / kDraws;
    const std::vector<std::int32_t> order = random.permutation(3);
    CHECK(order[0] + order[1] + order[2] == 3);
    first_two.at((3 * order[0]) + order[1]) += 1.0 / kDraws;
  }
  CHECK_NEAR(moments[0], 0, 0.015);
  CHECK_NEAR(moments[1], 1, 0.02);
  CHECK_NEAR(moments[2], 3, 0.15);
  for (const double share : faces) CHECK_NEAR(share, 1.0 / 7, 0.005);
  for (int pair = 0; pair < 9; ++pair) CHECK_NEAR(first_two[pair], pair / 3 == pair % 3 ? 0 : 1.0 / 6, 0.005);
  CHECK(random.permutation(0).empty());
}

TEST(memory_beyond_the_machine_is_refused_by_name) {
  CHECK_THROWS(MemoryLimitError, "the table needs 500000.0 GB of memory, but ", require_memory(5e14, "the table"));
  CHECK_THROWS(MemoryLimitError, "needs 1e+291 GB", require_memory(1e300, "the table"));
  // The size in bytes wraps round to 0 in 64 bits.
  CHECK_THROWS(MemoryLimitError, "an array needs", Buffer<double>(std::int64_t{1} << 61));
}

TEST(buffers_are_zeroed_and_aligned) {
  for (const int size : {1, 17, 100000, 700000, 1, 17, 100000, 700000}) {
    Buffer<float> buffer(size);
    CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % 64 == 0);
    CHECK(std::count(buffer.begin(), buffer.end(), 0.0F) == size);
    std::fill(buffer.begin(), buffer.end(), 1.0F);
  }
}

// A temporary folder that stands for the root of the file system.
class MockRoot {
 public:
  MockRoot() { CHECK(mkdtemp(root_.data()) != nullptr); }
  MockRoot(const MockRoot&) = delete;
  MockRoot& operator=(const MockRoot&) = delete;
  ~MockRoot() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  void write(const std::string& name, const char* text) const {
    const std::filesystem::path path = root_ + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  [[nodiscard]] bool allows(double cores, double free_bytes) const {
    const CgroupLimits limits = read_cgroup_limits(root_);
    return limits.cores == cores && limits.free_bytes == free_bytes;
  }

 private:
  std::string root_ = (std::filesystem::temp_directory_path() / "parlearn-cgroup-XXXXXX").string();
};

TEST(cgroup_v2_limits_are_the_least_of_all_ancestors) {
  const MockRoot root;
  CHECK(root.allows(kInfinity, kInfinity));
  root.write("/proc/self/cgroup", "no colons\n0::/pod/job\n");
  root.write("/sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  root.write("/sys/fs/cgroup/pod/job/memory.max", "max\n");
  root.write("/sys/fs/cgroup/other/cpu.max", "1000 100000\n");
  CHECK(root.allows(kInfinity, kInfinity));
  root.write("/sys/fs/cgroup/pod/job/cpu.max", "250000 100000\n");
  root.write("/sys/fs/cgroup/pod/job/memory.max", "8000000000\n");
  root.write("/sys/fs/cgroup/pod/job/memory.stat", "inactive_anon 5\nanon 1000000000\nfile 6000000000\n");
  CHECK(root.allows(2.5, 7e9));
  root.write("/sys/fs/cgroup/pod/cpu.max", "75000 50000\n");
  root.write("/sys/fs/cgroup/pod/memory.max", "9000000000\n");
  CHECK(root.allows(1.5, 7e9));
  root.write("/sys/fs/cgroup/memory.max", "3000000000\n");
  CHECK(root.allows(1.5, 3e9));
  root.write("/sys/fs/cgroup/pod/job/memory.high", "3500000000\n");
  CHECK(root.allows(1.5, 2.5e9));
  root.write("/sys/fs/cgroup/pod/job/memory.stat", "anon 1000000000\nshmem_thp 9\nshmem 2000000000\n");
  CHECK(root.allows(1.5, 0.5e9));
}

TEST(cgroup_v1_limits_are_read_for_each_controller) {
  const MockRoot root;
  root.write("/proc/self/cgroup", "5:memory:/docker/job\n3:cpu,cpuacct:/docker/job\n1:name=systemd:/\n");
  root.write("/sys/fs/cgroup/cpu,cpuacct/docker/job/cpu.cfs_quota_us", "-1\n");
  root.write("/sys/fs/cgroup/cpu,cpuacct/docker/job/cpu.cfs_period_us", "100000\n");
  CHECK(root.allows(kInfinity, kInfinity));
  root.write("/sys/fs/cgroup/cpu,cpuacct/docker/job/cpu.cfs_quota_us", "50000\n");
  // A container sees its own group at the top of the mount.
  root.write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4000000000\n");
  root.write("/sys/fs/cgroup/memory/memory.stat", "rss 7\ntotal_cache 2000000000\ntotal_rss 1000000000\n");
  CHECK(root.allows(0.5, 3e9));
  root.write("/sys/fs/cgroup/memory/memory.stat", "total_rss 1000000000\ntotal_shmem 2000000000\n");
  CHECK(root.allows(0.5, 1e9));
}

EventSummary summary_of(const Ratings& ratings, std::int32_t user_bound = 0, std::int32_t item_bound = 0,
                        Unknowns unknowns = Unknowns::kRefused) {
  const RunContext context = on_threads(3);
  Run run(context);
  return check_events(ratings.events(), user_bound, item_bound, unknowns, run);
}

TEST(check_events_names_what_is_wrong) {
  using Error = std::invalid_argument;
  CHECK_THROWS(Error, "there are no events", summary_of({}));
  CHECK_THROWS(Error, "differ in length: 2, 1 and 2", summary_of({{0, 1}, {0}, {1, 1}}));
  CHECK_THROWS(Error, "differ in length: 2, 2 and 1", summary_of({{0, 1}, {0, 0}, {1}}));
  CHECK_THROWS(Error, "event 1 (counting from 0) has user index 5, outside 0 to 4",
               summary_of({{4, 5}, {0, 0}, {}}, 5));
  CHECK_THROWS(Error, "item index 3, outside 0 to 2", summary_of({{0}, {3}, {}}, 5, 3));
  CHECK_THROWS(Error, "user index 2147483647", summary_of({{2147483647}, {0}, {}}));
  CHECK_THROWS(Error, "item index -1", summary_of({{0}, {kUnknown}, {}}));
  CHECK_THROWS(Error, "item index -2", summary_of({{kUnknown}, {-2}, {}}, 0, 0, Unknowns::kAllowed));
  CHECK_THROWS(Error, "the value nan; values must be finite", summary_of({{0}, {0}, {std::nanf("")}}));
  CHECK_THROWS(Error, "the value -inf", summary_of({{0}, {0}, {-std::numeric_limits<float>::infinity()}}));
  CHECK_THROWS(Error, "the value 2e+30", summary_of({{0}, {0}, {2e30F}}));

  Ratings many{std::vector<std::int32_t>(300000), std::vector<std::int32_t>(300000), {}};
  many.users[299999] = many.users[70001] = many.items[70000] = -7;
  CHECK_THROWS(Error, "event 70000 (counting from 0) has item index -7", summary_of(many));
}

TEST(check_events_measures_values_far_from_zero) {
  Ratings ratings;
  for (int event = 0; event < 200000; ++event) {
    ratings.users.push_back(event % 11);
    ratings.items.push_back(199999 - event);
    ratings.values.push_back(event < 100000 ? 15999999.0F : 16000001.0F);
  }
  const EventSummary summary = summary_of(ratings);
  CHECK(summary.n_users == 11 && summary.n_items == 200000);
  CHECK(summary.lowest == 15999999 && summary.highest == 16000001);
  CHECK_NEAR(summary.mean, 16e6, 1e-8);
  CHECK_NEAR(summary.deviation, 1, 1e-12);
  const EventSummary ones = summary_of({{kUnknown, 2}, {0, 0}, {}}, 0, 0, Unknowns::kAllowed);
  CHECK(ones.n_users == 3 && ones.mean == 1 && ones.deviation == 0);
}

using Triples = std::vector<std::tuple<std::int32_t, std::int32_t, float>>;

Triples triples_of(const Csr& matrix) {
  CHECK(matrix.offsets[0] == 0 && matrix.offsets[matrix.rows] == matrix.size());
  CHECK(std::is_sorted(matrix.offsets.begin(), matrix.offsets.end()));
  Triples triples;
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      triples.emplace_back(row, matrix.indices[at], matrix.values[at]);
    }
  }
  return triples;
}

TEST(sparse_rows_and_columns_match_a_plain_sort) {
  // Several chunks and buckets; full buckets of 65536 rows; one, two and three radix digits; mostly empty rows.
  const std::vector<std::array<int, 3>> shapes = {{1, 1, 1},           {1, 3000, 900},       {3000, 1, 900},
                                                  {64, 32, 2048},      {4096, 2049, 280000}, {3, 4200000, 5000},
                                                  {131072, 40, 20000}, {5, 40000, 3000}};
  for (const auto& [rows, cols, size] : shapes) {
    Ratings ratings;
    Triples by_row;
    Triples by_col;
    std::vector<std::int32_t> counts(cols);
    for (std::int64_t event = 0; event < size; ++event) {
      // Multiples of a prime are distinct cells in scattered order.
      const std::int64_t cell = event * 1000003 % (std::int64_t{rows} * cols);
      const auto row = static_cast<std::int32_t>(cell / cols);
      const auto col = static_cast<std::int32_t>(cell % cols);
      ratings.users.push_back(row);
      ratings.items.push_back(col);
      ratings.values.push_back(static_cast<float>(event));
      by_row.emplace_back(row, col, static_cast<float>(event) - 0.5F);
      by_col.emplace_back(col, row, static_cast<float>(event) - 0.5F);
      ++counts[col];
    }
    std::sort(by_row.begin(), by_row.end());
    std::sort(by_col.begin(), by_col.end());
    for (const int threads : {1, 3, 16}) {
      const RunContext context = on_threads(threads);
      Run run(context);
      const Csr matrix = sort_into_rows(ratings.events(), rows, cols, 0.5, run);
      CHECK(matrix.rows == rows && matrix.cols == cols && triples_of(matrix) == by_row);
      const Csr flipped = transpose(matrix, run);
      CHECK(flipped.rows == cols && flipped.cols == rows && triples_of(flipped) == by_col);
      const Buffer<std::int32_t> sizes = column_sizes(matrix, run);
      CHECK(std::equal(sizes.begin(), sizes.end(), counts.begin(), counts.end()));
    }
  }
}

TEST(sort_into_rows_names_the_first_repeated_pair) {
  const RunContext context = on_threads(3);
  Run run(context);
  Ratings ratings;
  for (int event = 0; event < 300000; ++event) {
    ratings.users.push_back(event / 300);
    ratings.items.push_back(event % 300);
  }
  ratings.users.insert(ratings.users.end(), {999, 500});
  ratings.items.insert(ratings.items.end(), {0, 299});
  CHECK_THROWS(std::invalid_argument, "user index 500 and item index 299 occurs more than once",
               sort_into_rows(ratings.events(), 1000, 300, 0, run));
}

TEST(balanced_row_cuts_end_each_range_once_it_holds_a_grain) {
  const RunContext context = on_threads(1);
  Run run(context);
  const Csr matrix = sort_into_rows(make_ratings(900, 200, 5000, 3, context).events(), 1000, 200, 0, run);
  for (const std::int64_t grain : {1, 7, 500, 1000000}) {
    for (const std::int64_t row_cost : {0, 1, 16}) {
      std::vector<std::int32_t> expected{0};
      std::int64_t cost = 0;
      for (std::int32_t row = 0; row < matrix.rows; ++row) {
        cost += matrix.row_size(row) + row_cost;
        if (cost < grain && row + 1 < matrix.rows) continue;
        expected.push_back(row + 1);
        cost = 0;
      }
      CHECK(balanced_row_cuts(matrix, grain, row_cost) == expected);
    }
  }
}

TEST(solve_semidefinite_solves_full_and_singular_systems) {
  Random random(4, Stream::kSynthetic);
  for (const auto& [size, rank] : {std::pair{1, 1}, {1, 0}, {5, 9}, {17, 30}, {6, 3}, {17, 1}}) {
    std::vector<double> gram(size * size);
    std::vector<double> target(size);
    for (int term = 0; term < rank; ++term) {
      std::vector<double> partner(size);
      for (double& value : partner) value = random.normal();
      const double weight = random.normal();
      for (int row = 0; row < size; ++row) {
        target[row] += weight * partner[row];
        for (int col = 0; col < size; ++col) gram[(row * size) + col] += partner[row] * partner[col];
      }
    }
    std::vector<double> lower(gram.size(), std::nan(""));
    for (int row = 0; row < size; ++row) std::copy_n(&gram[row * size], row + 1, &lower[row * size]);
    std::vector<double> solution = target;
    solve_semidefinite({lower.data(), size, size}, solution.data(), 1e-9);
    for (int row = 0; row < size; ++row) {
      CHECK_NEAR(std::inner_product(solution.begin(), solution.end(), &gram[row * size], 0.0), target[row], 1e-9);
      CHECK((solution[row] == 0) == (row >= rank));
    }
  }
}

TEST(solve_semidefinite_goes_on_past_a_dependent_unknown) {
  std::array<double, 9> matrix{1, 2, 1, 2, 4, 2, 1, 2, 5};
  std::array<double, 3> vector{5, 10, 13};
  solve_semidefinite({matrix.data(), 3, 3}, vector.data(), 1e-9);
  CHECK(vector == std::array<double, 3>{3, 0, 2});
}

}  // namespace
}  // namespace parlearn::detail
