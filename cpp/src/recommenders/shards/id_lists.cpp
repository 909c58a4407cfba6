#include "recommenders/shards/id_lists.hpp"

namespace parlearn::detail {
namespace {

struct PackedTexts {
  std::vector<std::int64_t> lengths;
  std::vector<char> characters;
};

PackedTexts pack(const std::vector<std::string>& texts) {
  PackedTexts packed;
  packed.lengths.reserve(texts.size());
  for (const std::string& text : texts) {
    packed.lengths.push_back(static_cast<std::int64_t>(text.size()));
    packed.characters.insert(packed.characters.end(), text.begin(), text.end());
  }
  return packed;
}

std::vector<std::string> unpack(const PackedTexts& packed) {
  std::vector<std::string> texts;
  texts.reserve(packed.lengths.size());
  auto next = packed.characters.begin();
  for (const std::int64_t length : packed.lengths) {
    texts.emplace_back(next, next + length);
    next += length;
  }
  return texts;
}

RankRanges character_ranges(const std::vector<std::int64_t>& lengths, const RankRanges& texts, int n_ranks) {
  std::vector<std::int64_t> sizes(n_ranks);
  for (int rank = 0; rank < n_ranks; ++rank) {
    sizes[rank] =
        std::accumulate(lengths.begin() + texts.begin(rank), lengths.begin() + texts.end(rank), std::int64_t{0});
  }
  return RankRanges(sizes);
}

}  // namespace

std::vector<std::int64_t> exchange_list(const std::vector<std::int64_t>& ids, const RankRanges& outgoing,
                                        const RankRanges& incoming, Ranks& ranks) {
  std::vector<std::int64_t> received(incoming.total());
  ranks.alltoallv(ids.data(), outgoing, received.data(), incoming);
  return received;
}

std::vector<std::string> exchange_list(const std::vector<std::string>& ids, const RankRanges& outgoing,
                                       const RankRanges& incoming, Ranks& ranks) {
  const PackedTexts sent = pack(ids);
  PackedTexts received{exchange_list(sent.lengths, outgoing, incoming, ranks), {}};
  const RankRanges characters = character_ranges(received.lengths, incoming, ranks.size());
  received.characters.resize(characters.total());
  ranks.alltoallv(sent.characters.data(), character_ranges(sent.lengths, outgoing, ranks.size()),
                  received.characters.data(), characters);
  return unpack(received);
}

std::vector<std::int64_t> gather_list(const std::vector<std::int64_t>& ids, Ranks& ranks) {
  return ranks.allgatherv<std::int64_t>(ids);
}

std::vector<std::string> gather_list(const std::vector<std::string>& ids, Ranks& ranks) {
  const PackedTexts own = pack(ids);
  return unpack({ranks.allgatherv<std::int64_t>(own.lengths), ranks.allgatherv<char>(own.characters)});
}

}  // namespace parlearn::detail
