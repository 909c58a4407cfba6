#include "events/distributed_transpose.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kTransposeGrain = 1 << 16;
// Entries are sent for one slab of consecutive users at a time, so that the buffers are small beside the result.
constexpr std::int64_t kMaxSlabs = 16;
constexpr double kTransitBytes = 18;  // an entry of a slab, at the sender or the receiver

template <class SizeOf>
RankRanges shares_of(int ranks, const SizeOf& size_of) {
  std::vector<std::int64_t> sizes(ranks);
  for (int rank = 0; rank < ranks; ++rank) sizes[rank] = size_of(rank);
  return RankRanges(sizes);
}

// An item goes to the rank in whose equal part of the total cost its middle lies.
RankRanges balance(const Buffer<std::int32_t>& counts, std::int64_t row_cost, int ranks) {
  const auto cost_of = [=](std::int32_t count) { return count + (count > 0 ? row_cost : 1); };
  std::int64_t total = 1;
  for (const std::int32_t count : counts) total += cost_of(count);
  std::vector<std::int64_t> sizes(ranks);
  std::int64_t before = 0;
  for (const std::int32_t count : counts) {
    ++sizes[(before + (cost_of(count) / 2)) * ranks / total];
    before += cost_of(count);
  }
  return RankRanges(sizes);
}

// For each user, the ranks that have any of its items.
Csr ranks_by_user(const Csr& by_user, const RankRanges& items, Run& run) {
  const auto visit = [&](const auto& emit) {
    for_each_row(by_user, run, [&](std::int32_t user) {
      const std::int32_t* item = by_user.indices.data() + by_user.offsets[user];
      const std::int32_t* end = item + by_user.row_size(user);
      for (int found = 0; item < end; ++found) {
        const int rank = items.owner(*item);
        emit(user, found, rank);
        item = std::lower_bound(item, end, items.end(rank));
      }
    });
  };
  Buffer<std::int64_t> offsets(std::int64_t{by_user.rows} + 1);
  visit([&](std::int32_t user, int found, int /*rank*/) { offsets[user + 1] = found + 1; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Csr ranks(by_user.rows, run.ranks().size(), offsets[by_user.rows]);
  visit([&](std::int32_t user, int found, int rank) { ranks.indices[offsets[user] + found] = rank; });
  ranks.offsets = std::move(offsets);
  return ranks;
}

Csr slice_rows(const Csr& matrix, std::int32_t begin, std::int32_t end, Run& run) {
  const std::int64_t first = matrix.offsets[begin];
  Csr slice(end - begin, matrix.cols, matrix.offsets[end] - first);
  for (std::int32_t row = begin; row < end; ++row) slice.offsets[row - begin + 1] = matrix.offsets[row + 1] - first;
  run.for_ranges(slice.size(), kTransposeGrain, [&](std::int64_t from, std::int64_t to, int /*thread*/) {
    std::copy_n(matrix.indices.data() + first + from, to - from, slice.indices.data() + from);
    std::copy_n(matrix.values.data() + first + from, to - from, slice.values.data() + from);
  });
  return slice;
}

// From each rank's count for every item, the counts of this rank's items: a row for each rank.
Buffer<std::int32_t> exchange_counts(const Buffer<std::int32_t>& counts, const RankRanges& items, Ranks& ranks) {
  const RankRanges incoming = shares_of(ranks.size(), [&](int /*rank*/) { return items.size(ranks.rank()); });
  Buffer<std::int32_t> received(incoming.total());
  ranks.alltoallv(counts.data(), items, received.data(), incoming);
  return received;
}

}  // namespace

DistributedTranspose::DistributedTranspose(const Csr& by_user, std::int64_t row_cost, Run& run) {
  Ranks& ranks = run.ranks();
  if (ranks.is_single()) {
    entries_ = transpose(by_user, run);
    return;
  }
  items_ = balance(total_column_sizes(by_user, run), row_cost, ranks.size());
  first_ = items_.begin(ranks.rank());
  send_lists_ = transpose(ranks_by_user(by_user, items_, run), run);
  send_lists_.values = {};
  partners_ = ranks.receive_ranges(shares_of(ranks.size(), [&](int rank) { return send_lists_.row_size(rank); }));

  // An item's entries from one rank follow those from the rank before, which keeps its partners in order.
  const std::int64_t rows = items_.size(ranks.rank());
  if (rows * ranks.size() > std::numeric_limits<std::int32_t>::max()) {
    throw std::invalid_argument("a rank's " + std::to_string(rows) +
                                " items times the number of ranks must be below 2^31");
  }
  const Buffer<std::int32_t> counts = exchange_counts(column_sizes(by_user, run), items_, ranks);
  const std::int64_t size = std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
  const std::int64_t slab_size = std::max(kTransposeGrain, by_user.size() / kMaxSlabs);
  require_memory((8 * static_cast<double>(size + counts.size())) + (kTransitBytes * static_cast<double>(slab_size)),
                 "the " + std::to_string(size) + " events of this rank's items");
  entries_ = Csr(static_cast<std::int32_t>(rows), static_cast<std::int32_t>(partners_.total()), size);
  Buffer<std::int64_t> cursors(counts.size());
  for (std::int64_t row = 0, place = 0; row < rows; ++row) {
    for (std::int64_t at = row; at < counts.size(); at += rows) cursors[at] = std::exchange(place, place + counts[at]);
    entries_.offsets[row + 1] = place;
  }

  std::vector<std::int32_t> cuts = balanced_row_cuts(by_user, slab_size + 1, 0);
  cuts.resize(ranks.max(cuts.size()), by_user.rows);
  for (std::size_t slab = 1; slab < cuts.size(); ++slab) send_slab(by_user, cuts[slab - 1], cuts[slab], cursors, run);
}

// Sends the entries of users [begin, end) to their items' ranks, and puts those that arrive at the cursors.
void DistributedTranspose::send_slab(const Csr& by_user, std::int32_t begin, std::int32_t end,
                                     Buffer<std::int64_t>& cursors, Run& run) {
  Ranks& ranks = run.ranks();
  Csr slab = transpose(slice_rows(by_user, begin, end, run), run);
  const RankRanges outgoing = shares_of(
      ranks.size(), [&](int rank) { return slab.offsets[items_.end(rank)] - slab.offsets[items_.begin(rank)]; });
  // A user travels as its place among those that the receiver wants.
  Buffer<std::int32_t> places(end - begin);
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const std::int32_t* wanted = send_lists_.indices.data() + send_lists_.offsets[rank];
    const std::int32_t* last = wanted + send_lists_.row_size(rank);
    for (const std::int32_t* user = std::lower_bound(wanted, last, begin); user < last && *user < end; ++user) {
      places[*user - begin] = static_cast<std::int32_t>(user - wanted);
    }
    std::int32_t* users = slab.indices.data() + outgoing.begin(rank);
    run.for_ranges(outgoing.size(rank), kTransposeGrain, [&](std::int64_t from, std::int64_t to, int /*thread*/) {
      std::transform(users + from, users + to, users + from, [&](std::int32_t user) { return places[user]; });
    });
  }

  const Buffer<std::int32_t> counts = exchange_counts(row_sizes(slab), items_, ranks);
  const RankRanges incoming = ranks.receive_ranges(outgoing);
  Csr arrived(static_cast<std::int32_t>(counts.size()), 0, incoming.total());
  ranks.alltoallv(slab.indices.data(), outgoing, arrived.indices.data(), incoming);
  ranks.alltoallv(slab.values.data(), outgoing, arrived.values.data(), incoming);
  for (std::int64_t at = 0; at < counts.size(); ++at) arrived.offsets[at + 1] = arrived.offsets[at] + counts[at];

  for_each_row(arrived, run, [&](std::int32_t at) {
    const auto first_partner = static_cast<std::int32_t>(partners_.begin(at / entries_.rows));
    std::int64_t to = cursors[at];
    for (std::int64_t from = arrived.offsets[at]; from < arrived.offsets[at + 1]; ++from, ++to) {
      entries_.indices[to] = first_partner + arrived.indices[from];
      entries_.values[to] = arrived.values[from];
    }
    cursors[at] = to;
  });
}

const Matrix& DistributedTranspose::partner_rows(const Matrix& users, Run& run) {
  if (run.ranks().is_single()) return users;
  if (partner_rows_.cols() != users.cols()) {
    require_memory(4 * static_cast<double>(entries_.cols + users.rows()) * static_cast<double>(users.stride()),
                   "the factors of the " + std::to_string(entries_.cols) + " users of this rank's items");
    partner_rows_ = Matrix(entries_.cols, users.cols());
  }
  halo_exchange(users.row(0), users.stride(), partner_rows_.row(0), run);
  return partner_rows_;
}

const Buffer<float>& DistributedTranspose::partner_values(const Buffer<float>& users, Run& run) {
  if (run.ranks().is_single()) return users;
  if (partner_values_.empty()) partner_values_ = Buffer<float>(entries_.cols);
  halo_exchange(users.data(), 1, partner_values_.data(), run);
  return partner_values_;
}

// A rank sends to one other at a time, so a message is never larger than its own users' rows.
void DistributedTranspose::halo_exchange(const float* users, std::int64_t width, float* partners, Run& run) {
  Ranks& ranks = run.ranks();
  const auto pack = [&](int to, float* rows) {
    const std::int32_t* wanted = send_lists_.indices.data() + send_lists_.offsets[to];
    run.for_ranges(send_lists_.row_size(to), grain_for(width),
                   [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                     for (std::int64_t at = begin; at < end; ++at)
                       std::copy_n(users + (wanted[at] * width), width, rows + (at * width));
                   });
  };
  const auto only = [&](int rank, std::int64_t count) {
    return shares_of(ranks.size(), [=](int other) { return other == rank ? count : 0; });
  };
  pack(ranks.rank(), partners + (partners_.begin(ranks.rank()) * width));
  for (int shift = 1; shift < ranks.size(); ++shift) {
    const int to = (ranks.rank() + shift) % ranks.size();
    const int from = (ranks.rank() + ranks.size() - shift) % ranks.size();
    const std::int64_t count = send_lists_.row_size(to);
    const bool wants_all = count == send_lists_.cols;
    if (!wants_all) {
      if (send_buffer_.size() < count * width) send_buffer_ = Buffer<float>(send_lists_.cols * width);
      pack(to, send_buffer_.data());
    }
    ranks.alltoallv(wants_all ? users : send_buffer_.data(), only(to, count),
                    partners + (partners_.begin(from) * width), only(from, partners_.size(from)), width);
  }
}

void DistributedTranspose::gather(Matrix& items, Run& run) const {
  run.ranks().allgatherv_in_place(items.row(0), items_, items.stride());
}

void DistributedTranspose::gather(Buffer<float>& items, Run& run) const {
  run.ranks().allgatherv_in_place(items.data(), items_);
}

}  // namespace parlearn::detail
