#include "schedule/distributed_columns.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "core/memory.hpp"
#include "support/prefetch.hpp"

namespace parlearn::detail {
namespace {

// What a rank sends in one round of allgather(), per thread. It keeps the buffer in cache, and is not tuned.
constexpr std::int64_t kRoundBytes = 1 << 20;
constexpr std::int64_t kMaxRoundBytes = 1 << 26;  // from all ranks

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

void DistributedColumns::start(std::vector<ColumnField> fields, std::int64_t rounds) {
  fields_ = std::move(fields);
  col_bytes_ = 0;
  for (const ColumnField& field : fields_) col_bytes_ += field.bytes;
  const int size = run_.ranks().size();
  for (std::int32_t band = 0; band < n_bands(); ++band)
    owners_[band] = static_cast<int>((band + (rounds * (size - 1))) % size);
  replicated_ = true;
}

void DistributedColumns::assign_bands(Span<const std::int32_t> band_of_col, std::int32_t n_bands) {
  if (!replicated_) move_to_new_owners(band_of_col);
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
  owners_.resize(n_bands);
  for (std::int32_t band = 0; band < n_bands; ++band) owners_[band] = band % run_.ranks().size();
}

void DistributedColumns::move_to_new_owners(Span<const std::int32_t> band_of_col) {
  Ranks& ranks = run_.ranks();
  Lists leaving(ranks.size());
  Lists coming(ranks.size());
  for (std::int32_t band = 0; band < n_bands(); ++band) {
    const int from = owners_[band];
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
  copy_on_threads(Direction::kPack, sent_cols, sent.data());
  ranks.alltoallv(sent.data(), outgoing, received.data(), incoming, col_bytes_);
  copy_on_threads(Direction::kUnpack, received_cols, received.data());
}

void DistributedColumns::allgather() {
  if (replicated_) return;
  Ranks& ranks = run_.ranks();
  Lists held(ranks.size());
  for (std::int32_t band = 0; band < n_bands(); ++band) {
    held[owners_[band]].insert(held[owners_[band]].end(), cols_of(band).begin(), cols_of(band).end());
  }
  std::int64_t most = 0;
  for (const auto& cols : held) most = std::max(most, static_cast<std::int64_t>(cols.size()));
  const std::int64_t round_bytes = std::min(kRoundBytes * ranks.max(run_.threads()), kMaxRoundBytes / ranks.size());
  const std::int64_t step = std::min(most, 1 + (round_bytes / col_bytes_));
  Buffer<char> packed(step * ranks.size() * col_bytes_);
  for (std::int64_t first = 0; first < most; first += step) {
    std::vector<std::int64_t> sizes(ranks.size());
    for (int rank = 0; rank < ranks.size(); ++rank) {
      sizes[rank] = std::clamp<std::int64_t>(static_cast<std::int64_t>(held[rank].size()) - first, 0, step);
    }
    const RankRanges shares(sizes);
    const auto copy_share = [&](Direction direction, int rank) {
      if (sizes[rank] == 0) return;
      copy_on_threads(direction, {held[rank].data() + first, sizes[rank]},
                      packed.data() + (shares.begin(rank) * col_bytes_));
    };
    copy_share(Direction::kPack, ranks.rank());
    ranks.allgatherv_in_place(packed.data(), shares, col_bytes_);
    for (int rank = 0; rank < ranks.size(); ++rank) {
      if (rank != ranks.rank()) copy_share(Direction::kUnpack, rank);
    }
  }
  replicated_ = true;
}

TaggedMessage DistributedColumns::pack(std::int32_t band, std::int32_t kind, std::int64_t prefix_bytes) {
  TaggedMessage message = queue_.allocate(kind, band, prefix_bytes + (cols_of(band).size() * col_bytes_));
  copy(Direction::kPack, cols_of(band), message.body() + prefix_bytes);
  return message;
}

void DistributedColumns::unpack(TaggedMessage message, std::int64_t prefix_bytes) {
  copy(Direction::kUnpack, cols_of(message.header().number), message.body() + prefix_bytes);
  queue_.recycle(std::move(message));
}

void DistributedColumns::record_owners(const std::vector<std::int32_t>& held_here) {
  RankRanges owners;
  const std::vector<std::int32_t> held = run_.ranks().allgatherv<std::int32_t>(held_here, &owners);
  std::fill(owners_.begin(), owners_.end(), -1);
  for (std::int64_t at = 0; at < owners.total(); ++at) owners_[held[at]] = owners.owner(at);
  if (owners.total() != n_bands() || std::count(owners_.begin(), owners_.end(), -1) > 0) {
    throw std::logic_error("a band of columns was lost or doubled between the ranks");
  }
  replicated_ = run_.ranks().is_single();
}

void DistributedColumns::copy(Direction direction, Span<const std::int32_t> cols, char* packed) const {
  constexpr std::int64_t kPrefetchDistance = 6;
  for (std::int64_t at = 0; at < cols.size(); ++at) {
    const std::int32_t later = cols[std::min(at + kPrefetchDistance, cols.size() - 1)];
    for (const ColumnField& field : fields_) {
      char* const first = static_cast<char*>(field.first);
      prefetch_bytes(first + (later * field.stride), field.bytes);
      char* const own = first + (cols[at] * field.stride);
      std::memcpy(direction == Direction::kPack ? packed : own, direction == Direction::kPack ? own : packed,
                  field.bytes);
      packed += field.bytes;
    }
  }
}

void DistributedColumns::copy_on_threads(Direction direction, Span<const std::int32_t> cols, char* packed) const {
  run_.for_ranges(cols.size(), grain_for(1 + (col_bytes_ / 4)),
                  [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                    copy(direction, {cols.data() + begin, end - begin}, packed + (begin * col_bytes_));
                  });
}

}  // namespace parlearn::detail
