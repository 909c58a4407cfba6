#pragma once
#include <cstdint>
#include <utility>
#include <vector>

#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// Collective. Sends each rank its buffer, and returns those for this rank, end to end.
inline Bytes alltoall_bytes(std::vector<Bytes> send_buffers, Ranks& ranks) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(send_buffers.size());
  for (const Bytes& buffer : send_buffers) sizes.push_back(static_cast<std::int64_t>(buffer.size()));
  const RankRanges outgoing(sizes);
  Bytes sent;
  sent.reserve(outgoing.total());
  for (Bytes& buffer : send_buffers) {
    sent.insert(sent.end(), buffer.begin(), buffer.end());
    buffer = Bytes();
  }
  const RankRanges incoming = ranks.receive_ranges(outgoing);
  Bytes received(incoming.total());
  ranks.alltoallv(sent.data(), outgoing, received.data(), incoming);
  return received;
}

}  // namespace parlearn::detail
