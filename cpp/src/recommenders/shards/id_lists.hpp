#pragma once
// Lists of ids between ranks. An Id is std::int64_t or std::string.
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "parlearn/id_map.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

template <class Id>
Id id_at(const IdMap& ids, std::int32_t index) {
  if constexpr (std::is_same_v<Id, std::string>) {
    return Id(ids.text(index));
  } else {
    return ids.integer(index);
  }
}

/// As Ranks::alltoallv.
std::vector<std::int64_t> exchange_list(const std::vector<std::int64_t>& ids, const RankRanges& outgoing,
                                        const RankRanges& incoming, Ranks& ranks);
std::vector<std::string> exchange_list(const std::vector<std::string>& ids, const RankRanges& outgoing,
                                       const RankRanges& incoming, Ranks& ranks);

/// As Ranks::allgatherv.
std::vector<std::int64_t> gather_list(const std::vector<std::int64_t>& ids, Ranks& ranks);
std::vector<std::string> gather_list(const std::vector<std::string>& ids, Ranks& ranks);

}  // namespace parlearn::detail
