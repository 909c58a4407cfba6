#pragma once
#include <cstdint>
#include <utility>
#include <vector>

#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// Collective. Sends each rank its parcel, and returns those for this rank, end to end.
inline Bytes exchange_parcels(std::vector<Bytes> parcels, Ranks& ranks) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(parcels.size());
  for (const Bytes& parcel : parcels) sizes.push_back(static_cast<std::int64_t>(parcel.size()));
  const RankRanges outgoing(sizes);
  Bytes sent;
  sent.reserve(outgoing.total());
  for (Bytes& parcel : parcels) {
    sent.insert(sent.end(), parcel.begin(), parcel.end());
    parcel = Bytes();
  }
  const RankRanges incoming = ranks.incoming(outgoing);
  Bytes received(incoming.total());
  ranks.exchange(sent.data(), outgoing, received.data(), incoming);
  return received;
}

}  // namespace parlearn::detail
