#include "schedule/travelling_columns.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "core/memory.hpp"
#include "support/prefetch.hpp"

namespace parlearn::detail {
namespace {

// What a rank gives to one round of sharing, for each of its threads, so that the rounds' buffer stays in cache.
constexpr std::int64_t kRoundBytes = 1 << 20;
constexpr std::int64_t kMostRoundBytes = 1 << 26;  // from all ranks

using Lists = std::vector<std::vector<std::int32_t>>;

RankRanges flatten(const Lists& lists, std::vector<std::int32_t>& all) {
  std::vector<std::int64_t> sizes;
  for (const std::vector<std::int32_t>& list : lists) {
    sizes.push_back(static_cast<std::int64_t>(list.size()));
    all.insert(all.end(), list.begin(), list.end());
  }
  return RankRanges(sizes);
}

}  // namespace

void TravellingColumns::start(std::vector<ColumnField> fields, std::int64_t rounds) {
  fields_ = std::move(fields);
  col_bytes_ = 0;
  for (const ColumnField& field : fields_) col_bytes_ += field.bytes;
  const int size = run_.ranks().size();
  for (std::int32_t band = 0; band < n_bands(); ++band)
    holders_[band] = static_cast<int>((band + (rounds * (size - 1))) % size);
  shared_ = true;
}

void TravellingColumns::deal(Span<const std::int32_t> band_of_col, std::int32_t n_bands) {
  if (!shared_) move_to_new_holders(band_of_col);
  starts_.assign(n_bands + 1, 0);
  for (const std::int32_t band : band_of_col) {
    if (band >= 0) ++starts_[band + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  cols_.resize(starts_.back());
  std::vector<std::int64_t> cursors = starts_;
  for (std::int32_t col = 0; col < band_of_col.size(); ++col) {
    if (band_of_col[col] >= 0) cols_[cursors[band_of_col[col]]++] = col;
  }
  holders_.resize(n_bands);
  for (std::int32_t band = 0; band < n_bands; ++band) holders_[band] = band % run_.ranks().size();
}

void TravellingColumns::move_to_new_holders(Span<const std::int32_t> band_of_col) {
  Ranks& ranks = run_.ranks();
  Lists leaving(ranks.size());
  Lists coming(ranks.size());
  for (std::int32_t band = 0; band < n_bands(); ++band) {
    const int from = holders_[band];
    for (const std::int32_t col : cols_of(band)) {
      if (band_of_col[col] < 0) throw std::logic_error("a column that has travelled must stay in a band");
      const int to = band_of_col[col] % ranks.size();
      if (from != to && from == ranks.rank()) leaving[to].push_back(col);
      if (from != to && to == ranks.rank()) coming[from].push_back(col);
    }
  }
  std::vector<std::int32_t> sent_cols;
  std::vector<std::int32_t> received_cols;
  const RankRanges outgoing = flatten(leaving, sent_cols);
  const RankRanges incoming = flatten(coming, received_cols);
  Buffer<char> sent(outgoing.total() * col_bytes_);
  Buffer<char> received(incoming.total() * col_bytes_);
  copy_on_threads(Way::kOut, sent_cols, sent.data());
  ranks.exchange(sent.data(), outgoing, received.data(), incoming, col_bytes_);
  copy_on_threads(Way::kIn, received_cols, received.data());
}

void TravellingColumns::share() {
  if (shared_) return;
  Ranks& ranks = run_.ranks();
  Lists held(ranks.size());
  for (std::int32_t band = 0; band < n_bands(); ++band) {
    held[holders_[band]].insert(held[holders_[band]].end(), cols_of(band).begin(), cols_of(band).end());
  }
  std::int64_t most = 0;
  for (const auto& cols : held) most = std::max(most, static_cast<std::int64_t>(cols.size()));
  const std::int64_t round_bytes = std::min(kRoundBytes * ranks.max(run_.threads()), kMostRoundBytes / ranks.size());
  const std::int64_t step = std::min(most, 1 + (round_bytes / col_bytes_));
  Buffer<char> packed(step * ranks.size() * col_bytes_);
  for (std::int64_t first = 0; first < most; first += step) {
    std::vector<std::int64_t> sizes(ranks.size());
    for (int rank = 0; rank < ranks.size(); ++rank) {
      sizes[rank] = std::clamp<std::int64_t>(static_cast<std::int64_t>(held[rank].size()) - first, 0, step);
    }
    const RankRanges shares(sizes);
    const auto copy_share = [&](Way way, int rank) {
      if (sizes[rank] == 0) return;
      copy_on_threads(way, {held[rank].data() + first, sizes[rank]}, packed.data() + (shares.begin(rank) * col_bytes_));
    };
    copy_share(Way::kOut, ranks.rank());
    ranks.gather_in_place(packed.data(), shares, col_bytes_);
    for (int rank = 0; rank < ranks.size(); ++rank) {
      if (rank != ranks.rank()) copy_share(Way::kIn, rank);
    }
  }
  shared_ = true;
}

Packet TravellingColumns::pack(std::int32_t band, std::int32_t kind, std::int64_t note_bytes) {
  Packet packet = post_.blank(kind, band, note_bytes + (cols_of(band).size() * col_bytes_));
  copy(Way::kOut, cols_of(band), packet.body() + note_bytes);
  return packet;
}

void TravellingColumns::unpack(Packet packet, std::int64_t note_bytes) {
  copy(Way::kIn, cols_of(packet.label().number), packet.body() + note_bytes);
  post_.recycle(std::move(packet));
}

void TravellingColumns::record_holders(const std::vector<std::int32_t>& held_here) {
  RankRanges whose;
  const std::vector<std::int32_t> held = run_.ranks().gather<std::int32_t>(held_here, &whose);
  std::fill(holders_.begin(), holders_.end(), -1);
  for (std::int64_t at = 0; at < whose.total(); ++at) holders_[held[at]] = whose.owner(at);
  if (whose.total() != n_bands() || std::count(holders_.begin(), holders_.end(), -1) > 0) {
    throw std::logic_error("a band of columns was lost or doubled between the ranks");
  }
  shared_ = run_.ranks().is_single();
}

void TravellingColumns::copy(Way way, Span<const std::int32_t> cols, char* packed) const {
  constexpr std::int64_t kAhead = 6;
  for (std::int64_t at = 0; at < cols.size(); ++at) {
    const std::int32_t later = cols[std::min(at + kAhead, cols.size() - 1)];
    for (const ColumnField& field : fields_) {
      char* const first = static_cast<char*>(field.first);
      prefetch_bytes(first + (later * field.stride), field.bytes);
      char* const own = first + (cols[at] * field.stride);
      std::memcpy(way == Way::kOut ? packed : own, way == Way::kOut ? own : packed, field.bytes);
      packed += field.bytes;
    }
  }
}

void TravellingColumns::copy_on_threads(Way way, Span<const std::int32_t> cols, char* packed) const {
  run_.for_ranges(cols.size(), grain_for(1 + (col_bytes_ / 4)),
                  [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                    copy(way, {cols.data() + begin, end - begin}, packed + (begin * col_bytes_));
                  });
}

}  // namespace parlearn::detail
