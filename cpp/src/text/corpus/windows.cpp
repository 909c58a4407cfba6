// The corpus is counted a segment at a time. Its positions are sorted by word, so that each row is added up in one go,
// in an array that stays in cache, and no table of pairs is needed.
#include "text/corpus/windows.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/memory.hpp"
#include "text/corpus/vocabulary.hpp"

namespace parlearn::detail {
namespace {

constexpr double kMaxSegmentIds = 0x1p27;
constexpr std::int64_t kIdBytes = sizeof(std::int32_t);

// The positions of a segment's words, in order of their bands.
struct BandPositions {
  Buffer<std::int32_t> positions;
  std::vector<std::int32_t> cuts;
};

BandPositions sort_by_band(const std::int32_t* words, std::int64_t begin, std::int64_t end, const PairCounts& counts,
                           Run& run) {
  const auto n_bands = static_cast<std::int64_t>(counts.bands().size());
  const std::int64_t grain = std::max<std::int64_t>(1 << 17, 64 * n_bands);
  std::vector<std::vector<std::int32_t>> next(((end - begin) / grain) + 1, std::vector<std::int32_t>(n_bands));
  const auto for_each_word = [&](const auto& visit) {
    run.for_ranges(end - begin, grain, [&](std::int64_t first, std::int64_t last, int /*thread*/) {
      std::int32_t* own = next[first / grain].data();
      for (std::int64_t at = begin + first; at < begin + last; ++at) {
        if (words[at] != kSentenceBreak) visit(own[counts.band_of(words[at])]++, at);
      }
    });
  };
  for_each_word([](std::int32_t /*place*/, std::int64_t /*at*/) {});
  BandPositions sorted{{}, {0}};
  for (std::int64_t band = 0; band < n_bands; ++band) {
    std::int32_t total = sorted.cuts.back();
    for (std::vector<std::int32_t>& range : next) total += std::exchange(range[band], total);
    sorted.cuts.push_back(total);
  }
  sorted.positions = Buffer<std::int32_t>(sorted.cuts.back());
  for_each_word([&](std::int32_t place, std::int64_t at) { sorted.positions[place] = static_cast<std::int32_t>(at); });
  return sorted;
}

// Counting sort of a band's positions by row. Returns the end offset of each row.
std::vector<std::int32_t> sort_by_row(std::int32_t* positions, std::int32_t size, const std::int32_t* words,
                                      const RowBand& band, const PairCounts& counts) {
  if (band.n_rows == 1) return {size};
  const std::vector<std::int32_t> unsorted(positions, positions + size);
  std::vector<std::int32_t> places(size);
  for (std::int32_t at = 0; at < size; ++at) places[at] = words[unsorted[at]];
  std::vector<std::int32_t> next(band.n_rows);
  for (std::int32_t& place : places) ++next[place = counts.row_of(place) - band.first_row];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  for (std::int32_t at = 0; at < size; ++at) positions[next[places[at]]++] = unsorted[at];
  return next;
}

// Counts the windows around all words but the first and last `window`.
void count_segment(const std::int32_t* words, std::int64_t size, PairCounts& counts, Run& run) {
  const int window = counts.window();
  if (size <= 2 * window) return;
  std::vector<std::int32_t> weights(window + 1);
  for (int distance = 1; distance <= window; ++distance) {
    weights[distance] = static_cast<std::int32_t>((counts.unit() + (distance / 2)) / distance);
  }
  BandPositions sorted = sort_by_band(words, window, size - window, counts, run);
  const std::int64_t between_polls = grain_for(window);
  counts.add_parts([&](std::int64_t band, RowPacker& packer, int thread) {
    constexpr std::int32_t kPrefetchDistance = 8;
    std::int32_t* positions = sorted.positions.data() + sorted.cuts[band];
    const std::int32_t n_positions = sorted.cuts[band + 1] - sorted.cuts[band];
    if (n_positions == 0) return false;
    const std::int32_t* weight = weights.data();
    const std::int64_t reach = window;
    std::int64_t until_poll = between_polls;
    std::int32_t at = 0;
    for (const std::int32_t end : sort_by_row(positions, n_positions, words, counts.bands()[band], counts)) {
      RowPacker::Row row = packer.begin_row();
      for (; at < end; ++at) {
        const std::int32_t* upcoming = words + positions[std::min(at + kPrefetchDistance, n_positions - 1)];
        for (const std::int32_t* line : {upcoming - reach, upcoming, upcoming + reach}) __builtin_prefetch(line);
        const std::int32_t* centre = words + positions[at];
        for (std::int64_t step = 1; step <= reach && centre[step] != kSentenceBreak; ++step) {
          row.add(centre[step], weight[step]);
        }
        for (std::int64_t step = 1; step <= reach && centre[-step] != kSentenceBreak; ++step) {
          row.add(centre[-step], weight[step]);
        }
        if (--until_poll > 0) continue;
        if (run.stopping(thread)) return false;
        until_poll = between_polls;
      }
      packer.end_row(row);
    }
    return true;
  });
}

// Writes the numbers of the blocks' words to `words`, less the rare ones. Returns how many are left.
std::int64_t map_to_vocabulary(SpoolBlock* blocks, std::int64_t n_blocks, const std::vector<std::int32_t>& numbers,
                               std::int32_t* words, Spool& spool, Run& run) {
  std::vector<std::int32_t*> starts{words};
  for (std::int64_t block = 0; block < n_blocks; ++block)
    starts.push_back(starts.back() + (blocks[block].size / kIdBytes));
  std::vector<std::int64_t> sizes(n_blocks);
  run.for_each(n_blocks, [&](std::int64_t block, int /*thread*/) {
    const Bytes ids = spool.take(blocks[block]);
    std::int32_t* next = starts[block];
    for (std::size_t at = 0; at < ids.size(); at += kIdBytes) {
      std::int32_t id = 0;
      std::memcpy(&id, &ids[at], kIdBytes);
      *next = id == kSentenceBreak ? id : numbers[id];
      next += *next == kRareWord ? 0 : 1;
    }
    sizes[block] = next - starts[block];
  });
  std::int64_t size = 0;
  for (std::int64_t block = 0; block < n_blocks; size += sizes[block++]) {
    std::memmove(words + size, starts[block], sizes[block] * kIdBytes);
  }
  return size;
}

}  // namespace

void count_windows(Tokens& tokens, const std::vector<std::int32_t>& numbers, PairCounts& counts, const MemoryPlan& plan,
                   Spool& spool, Run& run) {
  std::vector<SpoolBlock>& blocks = tokens.blocks;
  const std::int64_t window = counts.window();
  // Each token needs two int32: its word, and its entry in the sorted positions.
  const auto max_ids = static_cast<std::int64_t>(std::min(plan.segment() / (2 * kIdBytes), kMaxSegmentIds));
  const int n_steps = millions_of_tokens(tokens.count);
  // The previous segment's last 2 * window words: `window` that were not yet counted as centres, and their left
  // context.
  std::vector<std::int32_t> overlap(window, kSentenceBreak);
  for (std::size_t begin = 0, end = 0; end < blocks.size(); begin = end) {
    const auto step = static_cast<int>(n_steps * begin / blocks.size());
    if (step > 0) run.report({"count", step, n_steps, run.seconds(), 0, {}});
    std::int64_t n_ids = blocks[end++].size / kIdBytes;
    while (end < blocks.size() && n_ids + (blocks[end].size / kIdBytes) <= max_ids) {
      n_ids += blocks[end++].size / kIdBytes;
    }
    Buffer<std::int32_t> words(n_ids + (3 * window));
    std::int32_t* last = std::copy(overlap.begin(), overlap.end(), words.data());
    last += map_to_vocabulary(&blocks[begin], static_cast<std::int64_t>(end - begin), numbers, last, spool, run);
    if (end == blocks.size()) last = std::fill_n(last, window, kSentenceBreak);
    const std::int64_t size = last - words.data();
    count_segment(words.data(), size, counts, run);
    overlap.assign(last - std::min(size, 2 * window), last);
  }
}

}  // namespace parlearn::detail
