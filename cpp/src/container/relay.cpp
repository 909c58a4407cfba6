#include "container/relay.hpp"

#include <algorithm>
#include <vector>

#include "core/memory.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kRelayBytes = std::int64_t{1} << 22;

// Positions count the rows' bytes without their padding.
void copy_range(const ByteRows& rows, std::int64_t begin, std::int64_t end, char* target) {
  while (begin < end) {
    const std::int64_t col = begin % rows.bytes_each;
    const std::int64_t count = std::min(rows.bytes_each - col, end - begin);
    target = std::copy_n(rows.row(begin / rows.bytes_each) + col, count, target);
    begin += count;
  }
}

}  // namespace

void relay(const ByteRows& own, const RankRanges& shares, const ByteSink& sink, Run& run) {
  Ranks& ranks = run.ranks();
  const int rank = ranks.rank();
  Buffer<char> chunk(std::min(kRelayBytes, rank == 0 ? shares.total() - shares.end(0) : shares.size(rank)));
  for (std::int64_t begin = shares.end(0); begin < shares.total(); begin += kRelayBytes) {
    run.check_interrupt();
    const std::int64_t end = std::min(begin + kRelayBytes, shares.total());
    const auto overlap = [&](int other) {
      return std::max<std::int64_t>(0, std::min(end, shares.end(other)) - std::max(begin, shares.begin(other)));
    };
    std::vector<std::int64_t> outgoing(ranks.size());
    std::vector<std::int64_t> incoming(ranks.size());
    if (rank == 0) {
      for (int other = 1; other < ranks.size(); ++other) incoming[other] = overlap(other);
    } else {
      outgoing[0] = overlap(rank);
      const std::int64_t first = std::max<std::int64_t>(0, begin - shares.begin(rank));
      copy_range(own, first, first + outgoing[0], chunk.data());
    }
    ranks.alltoallv(chunk.data(), RankRanges(outgoing), chunk.data(), RankRanges(incoming));
    if (rank == 0) sink({chunk.data(), static_cast<std::size_t>(end - begin)});
  }
}

}  // namespace parlearn::detail
