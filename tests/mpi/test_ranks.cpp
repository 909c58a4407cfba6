#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "core/agreement.hpp"
#include "distributed/mpi_transport.hpp"
#include "job.hpp"
#include "parlearn/errors.hpp"

namespace parlearn::test {
namespace {

using detail::RankRanges;
using detail::Ranks;
using detail::Run;

// Sizes differ between ranks, and rank 0's are empty.
void check_collectives(Ranks& ranks) {
  const int rank = ranks.rank();
  const int size = ranks.size();
  CHECK(ranks.sum(rank + 1) == size * (size + 1) / 2);
  CHECK(ranks.max(-rank) == 0);
  CHECK(ranks.exclusive_scan(3) == 3 * rank);
  CHECK(ranks.mean(rank == size - 1 ? 7 : NAN, rank == size - 1 ? 2 : 0) == 7);

  std::vector<double> terms(101, rank + 1);
  ranks.sum(terms.data(), 101);
  CHECK(terms == std::vector<double>(101, 0.5 * size * (size + 1)));

  RankRanges owners;
  const std::vector<int> own(37 * rank, rank);
  const std::vector<int> all = ranks.allgatherv<int>(own, &owners);
  CHECK(owners.total() == 37 * size * (size - 1) / 2);
  for (std::int64_t at = 0; at < owners.total(); ++at) CHECK(all[at] == owners.owner(at));

  std::vector<int> announced(50, rank);
  ranks.broadcast(announced.data(), 50, size - 1);
  CHECK(announced == std::vector<int>(50, size - 1));

  std::vector<std::int64_t> sizes;
  std::vector<int> sent;
  for (int to = 0; to < size; ++to) {
    sizes.push_back(11 * rank * (to + 1));
    sent.insert(sent.end(), sizes.back(), (100 * rank) + to);
  }
  const RankRanges incoming = ranks.receive_ranges(RankRanges(sizes));
  std::vector<int> received(incoming.total());
  ranks.alltoallv(sent.data(), RankRanges(sizes), received.data(), incoming);
  for (int from = 0; from < size; ++from) CHECK(incoming.size(from) == 11 * from * (rank + 1));
  for (std::int64_t at = 0; at < incoming.total(); ++at) CHECK(received[at] == (100 * incoming.owner(at)) + rank);
}

detail::RankMessage next_message(Run& run) {
  for (;; std::this_thread::yield()) {
    if (std::optional<detail::RankMessage> message = run.ranks().receive()) return std::move(*message);
    run.check_interrupt();
  }
}

void check_messages(Run& run) {
  Ranks& ranks = run.ranks();
  const std::vector<std::size_t> lengths{300'000, 0, 1, 70'000, 5};
  for (const std::size_t length : lengths) {
    ranks.send((ranks.rank() + 1) % ranks.size(), detail::Bytes(length, static_cast<char>(ranks.rank())));
  }
  for (const std::size_t length : lengths) {
    const detail::RankMessage message = next_message(run);
    CHECK(message.from == (ranks.rank() + ranks.size() - 1) % ranks.size());
    CHECK(message.bytes == detail::Bytes(length, static_cast<char>(message.from)));
  }
}

TEST(collectives_give_every_rank_the_same) {
  on_every_size(1, [](Run& run) { check_collectives(run.ranks()); });
}

TEST(messages_arrive_whole_and_in_order) { on_ranks(3, 1, check_messages); }

TEST(transfers_longer_than_a_piece_arrive_whole) {
  on_comm(3, [](MPI_Comm comm) {
    const auto transport = detail::make_mpi_transport(comm, 56);
    const RunContext context;
    Run run(context, transport.get());
    run.ranks().collective_scope("test", [&] {
      check_collectives(run.ranks());
      check_messages(run);
    });
  });
}

#ifdef __linux__
// Fresh pages are slow, so of each stretch only the head is memory of its own. The rest all map one small file.
TEST(a_message_past_2_gb_arrives_whole) {
  on_ranks(2, 1, [](Run& run) {
    constexpr std::int64_t kBytes = (std::int64_t{1} << 31) + 12345;
    constexpr std::int64_t kStretch = 1 << 22;
    constexpr std::int64_t kHead = 1 << 16;
    constexpr int kAccess = PROT_READ | PROT_WRITE;
    auto* bytes = static_cast<char*>(mmap(nullptr, kBytes, kAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const int file = memfd_create("stretch", 0);
    CHECK(bytes != MAP_FAILED && ftruncate(file, kStretch) == 0);
    for (std::int64_t at = 0; at + kStretch < kBytes; at += kStretch) {
      CHECK(mmap(bytes + at + kHead, kStretch - kHead, kAccess, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) !=
            MAP_FAILED);
    }
    const auto mark = [](std::int64_t at) { return static_cast<char>(1 + (at % 97)); };
    if (run.ranks().rank() == 0) {
      for (std::int64_t at = kBytes - 1; at >= 0; at -= kStretch) bytes[at] = mark(at);
    }
    run.ranks().broadcast(bytes, kBytes);
    for (std::int64_t at = kBytes - 1; at >= 0; at -= kStretch) CHECK(bytes[at] == mark(at));
    munmap(bytes, kBytes);
    close(file);
  });
}
#endif

TEST(one_ranks_refusal_of_n_jobs_reaches_all) {
  on_transport(3, [](detail::Transport& transport) {
    RunContext context;
    context.n_jobs = transport.rank() == 1 ? 5000 : 1;
    CHECK_THROWS(std::invalid_argument, "n_jobs must be at most", Run(context, &transport));
  });
}

TEST(options_that_differ_are_shown_as_they_were_typed) {
  CHECK(detail::option_text(0.1) == "0.1");
  CHECK(detail::option_text(std::nextafter(0.1, 1.0)) != "0.1");
}

TEST(one_ranks_exception_reaches_ranks_that_synchronize_wait_or_work) {
  on_transport(4, [](detail::Transport& transport) {
    const RunContext context;
    Run run(context, &transport);
    Ranks& ranks = run.ranks();
    const auto work = [&] {
      ranks.send((ranks.rank() + 1) % 4, detail::Bytes(1 << 20));  // mostly never read
      if (ranks.rank() == 0) ranks.sum(1);
      while (ranks.rank() == 1) next_message(run);
      if (ranks.rank() == 2) throw DivergenceError("too steep");
      run.team(2, [&](int thread, int /*team_size*/) {
        while (!run.stopping(thread)) std::this_thread::yield();
      });
    };
    CHECK_THROWS(DivergenceError, ranks.rank() == 2 ? "too steep" : "rank 2: too steep",
                 ranks.collective_scope("test", work));
    ranks.collective_scope("test", [&] {
      check_messages(run);
      check_collectives(ranks);
    });
  });
}

TEST(ranks_that_make_different_calls_are_told_so) {
  on_transport(3, [](detail::Transport& transport) {
    Ranks ranks(&transport);
    CHECK_THROWS(std::invalid_argument, "fit on rank 0 and save on rank 2",
                 ranks.collective_scope(ranks.rank() == 2 ? "save" : "fit", [] {}));
    CHECK_THROWS(std::runtime_error, "out of step", ranks.collective_scope("fit", [&] {
      if (ranks.rank() == 1) ranks.sum(1.0);
    }));
  });
}

}  // namespace
}  // namespace parlearn::test
