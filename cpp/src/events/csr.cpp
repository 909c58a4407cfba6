#include "events/csr.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

#include "core/buckets.hpp"
#include "events/event_checks.hpp"
#include "ranks/ranks.hpp"
#include "support/entry.hpp"

namespace parlearn::detail {
namespace {

// Sorting has two levels, so that no step scatters over more memory than the cache holds: entries go to buckets
// of consecutive rows, and each bucket is then sorted alone. Both are stable, whatever the number of chunks.
constexpr unsigned kSmallDigitBits = 11;
constexpr unsigned kMaxDigitBits = 15;

struct alignas(64) Scratch {
  std::vector<Entry> entries;
  std::vector<Entry> spare;
  std::vector<std::int64_t> starts;
};

// Turns counts into starting positions, from `first`.
void counts_to_starts(std::vector<std::int64_t>& counts, std::int64_t first) {
  for (std::int64_t& count : counts) first += std::exchange(count, first);
}

// Least-significant-digit radix sort. A wide digit may save a pass, and costs little while entries outnumber its
// values.
void sort_by_column(Scratch& scratch, std::int32_t cols) {
  unsigned bits = 1;
  while ((std::int64_t{1} << bits) < cols) ++bits;
  unsigned most_bits = kSmallDigitBits;
  while (most_bits < kMaxDigitBits && (std::size_t{2} << most_bits) <= scratch.entries.size()) ++most_bits;
  const unsigned passes = (bits + most_bits - 1) / most_bits;
  const unsigned digit_bits = (bits + passes - 1) / passes;
  scratch.spare.resize(scratch.entries.size());
  for (unsigned shift = 0; shift < bits; shift += digit_bits) {
    const auto digit = [=](const Entry& entry) {
      return (static_cast<std::uint32_t>(entry.col) >> shift) & ((1U << digit_bits) - 1);
    };
    scratch.starts.assign(std::size_t{1} << digit_bits, 0);
    for (const Entry& entry : scratch.entries) ++scratch.starts[digit(entry)];
    counts_to_starts(scratch.starts, 0);
    for (const Entry& entry : scratch.entries) scratch.spare[scratch.starts[digit(entry)]++] = entry;
    scratch.entries.swap(scratch.spare);
  }
}

class BucketSort {
 public:
  BucketSort(std::int32_t rows, std::int32_t cols, std::int64_t size)
      : matrix_(rows, cols, size),
        local_rows_(size),
        shift_(bucket_shift(rows, size)),
        buckets_((rows >> shift_) + 1) {}

  // visit(chunk, emit) calls emit(row, col, value) for each entry of a chunk.
  template <class Visit>
  Csr sort(std::int64_t chunks, const Visit& visit, bool columns_ascend, Run& run) {
    const std::vector<std::int64_t> bucket_starts = fill_buckets(chunks, visit, run);
    std::vector<Scratch> scratch(run.threads());
    run.for_each(buckets_, [&](std::int64_t bucket, int thread) {
      sort_bucket(bucket, bucket_starts[bucket], bucket_starts[bucket + 1], columns_ascend, scratch[thread]);
    });
    return std::move(matrix_);
  }

 private:
  template <class Visit>
  std::vector<std::int64_t> fill_buckets(std::int64_t chunks, const Visit& visit, Run& run) {
    const unsigned shift = shift_;
    std::int32_t* indices = matrix_.indices.data();
    float* values = matrix_.values.data();
    std::uint16_t* local_rows = local_rows_.data();
    const auto count = [&](std::int64_t chunk, std::int64_t* counts) {
      visit(chunk, [=](std::int32_t row, std::int32_t /*col*/, float /*value*/) { ++counts[row >> shift]; });
    };
    const auto scatter = [&](std::int64_t chunk, std::int64_t* cursor) {
      visit(chunk, [=](std::int32_t row, std::int32_t col, float value) {
        const std::int64_t place = cursor[row >> shift]++;
        indices[place] = col;
        values[place] = value;
        local_rows[place] = static_cast<std::uint16_t>(row & ((1 << shift) - 1));
      });
    };
    return scatter_into_buckets(chunks, buckets_, count, scatter, run);
  }

  void sort_bucket(std::int64_t bucket, std::int64_t begin, std::int64_t end, bool columns_ascend, Scratch& scratch) {
    scratch.entries.resize(end - begin);
    for (std::int64_t place = begin; place < end; ++place) {
      scratch.entries[place - begin] = {local_rows_[place], matrix_.indices[place], matrix_.values[place]};
    }
    if (!columns_ascend) sort_by_column(scratch, matrix_.cols);

    const std::int64_t first_row = bucket << shift_;
    scratch.starts.assign(std::min(std::int64_t{1} << shift_, matrix_.rows - first_row), 0);
    for (const Entry& entry : scratch.entries) ++scratch.starts[entry.row];
    counts_to_starts(scratch.starts, begin);
    for (const Entry& entry : scratch.entries) {
      const std::int64_t place = scratch.starts[entry.row]++;
      matrix_.indices[place] = entry.col;
      matrix_.values[place] = entry.value;
    }
    std::copy(scratch.starts.begin(), scratch.starts.end(), matrix_.offsets.data() + first_row + 1);
  }

  Csr matrix_;
  Buffer<std::uint16_t> local_rows_;
  unsigned shift_;
  std::int64_t buckets_;
};

std::optional<Entry> first_repeat(const Csr& matrix, Run& run) {
  const std::vector<std::int32_t> cuts = balanced_row_cuts(matrix, kChunkEntries);
  std::vector<std::optional<Entry>> repeats(cuts.size() - 1);
  run.for_each(static_cast<std::int64_t>(repeats.size()), [&](std::int64_t range, int /*thread*/) {
    for (std::int32_t row = cuts[range]; row < cuts[range + 1] && !repeats[range]; ++row) {
      const std::int32_t* end = matrix.indices.data() + matrix.offsets[row + 1];
      const std::int32_t* repeat = std::adjacent_find(matrix.indices.data() + matrix.offsets[row], end);
      if (repeat != end) repeats[range] = Entry{row, *repeat, 0};
    }
  });
  for (const std::optional<Entry>& repeat : repeats) {
    if (repeat) return repeat;
  }
  return std::nullopt;
}

Csr sort_events(const Events& events, std::int32_t n_users, std::int32_t n_items, double offset, Run& run) {
  const std::int64_t size = events.users.size();
  const auto visit = [&](std::int64_t chunk, const auto& emit) {
    const Events local = events;  // a copy cannot alias what emit writes, so its pointers stay in registers
    const std::int64_t end = chunk_end(chunk, size);
    for (std::int64_t event = chunk * kChunkEntries; event < end; ++event) {
      emit(local.users[event], local.items[event], static_cast<float>(value_of(local, event) - offset));
    }
  };
  return BucketSort(n_users, n_items, size).sort(chunk_count(size), visit, false, run);
}

}  // namespace

Csr sort_into_rows(const Events& events, std::int32_t n_users, std::int32_t n_items, double offset, Run& run) {
  Csr matrix = sort_events(events, n_users, n_items, offset, run);
  if (const std::optional<Entry> repeat = first_repeat(matrix, run)) {
    throw RepeatedPair("the pair of user index " + std::to_string(repeat->row) + " and item index " +
                       std::to_string(repeat->col) + " occurs more than once");
  }
  return matrix;
}

bool has_repeats(const Events& events, Run& run) {
  if (events.users.empty()) return false;
  const EventSummary summary = check_events(events, 0, 0, Unknowns::kRefused, run);
  return first_repeat(sort_events(events, summary.n_users, summary.n_items, 0, run), run).has_value();
}

Csr transpose(const Csr& matrix, Run& run) {
  const std::vector<std::int32_t> cuts = balanced_row_cuts(matrix, kChunkEntries);
  const auto visit = [&](std::int64_t chunk, const auto& emit) {
    for (std::int32_t row = cuts[chunk]; row < cuts[chunk + 1]; ++row) {
      const std::int64_t end = matrix.offsets[row + 1];
      for (std::int64_t place = matrix.offsets[row]; place < end; ++place) {
        emit(matrix.indices[place], row, matrix.values[place]);
      }
    }
  };
  const auto chunks = static_cast<std::int64_t>(cuts.size()) - 1;
  return BucketSort(matrix.cols, matrix.rows, matrix.size()).sort(chunks, visit, true, run);
}

Buffer<std::int32_t> row_sizes(const Csr& matrix) {
  Buffer<std::int32_t> sizes(matrix.rows);
  for (std::int32_t row = 0; row < matrix.rows; ++row) sizes[row] = static_cast<std::int32_t>(matrix.row_size(row));
  return sizes;
}

Buffer<std::int32_t> count_indices(Span<const std::int32_t> indices, std::int64_t bound, Run& run) {
  // Each part has counts of its own, in all no more memory than a byte an entry.
  const std::int64_t parts = std::clamp<std::int64_t>(indices.size() / std::max(4 * bound, kChunkEntries), 1, 256);
  Buffer<std::int32_t> partial(parts * bound);
  run.for_each(parts, [&](std::int64_t part, int /*thread*/) {
    std::int32_t* counts = &partial[part * bound];
    const std::int64_t end = indices.size() * (part + 1) / parts;
    for (std::int64_t place = indices.size() * part / parts; place < end; ++place) ++counts[indices[place]];
  });
  if (parts == 1) return partial;
  Buffer<std::int32_t> sizes(bound);
  run.for_ranges(bound, 4096, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t part = 0; part < parts; ++part) {
      for (std::int64_t index = begin; index < end; ++index) sizes[index] += partial[(part * bound) + index];
    }
  });
  return sizes;
}

Buffer<std::int32_t> column_sizes(const Csr& matrix, Run& run) {
  return count_indices(matrix.indices, matrix.cols, run);
}

Buffer<std::int32_t> total_column_sizes(const Csr& matrix, Run& run) {
  Buffer<std::int32_t> sizes = column_sizes(matrix, run);
  run.ranks().sum(sizes.data(), sizes.size());
  return sizes;
}

std::vector<std::int32_t> balanced_row_cuts(const Csr& matrix, std::int64_t grain, std::int64_t row_cost) {
  const std::int64_t* offsets = matrix.offsets.data();
  const auto cost_before = [&](const std::int64_t& offset) { return offset + (row_cost * (&offset - offsets)); };
  std::vector<std::int32_t> cuts{0};
  while (cuts.back() < matrix.rows) {
    const std::int64_t goal = cost_before(offsets[cuts.back()]) + grain;
    const std::int64_t* cut =
        std::partition_point(offsets + cuts.back() + 1, offsets + matrix.rows,
                             [&](const std::int64_t& offset) { return cost_before(offset) < goal; });
    cuts.push_back(static_cast<std::int32_t>(cut - offsets));
  }
  return cuts;
}

}  // namespace parlearn::detail
