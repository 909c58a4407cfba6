// Pairs are thinned by priority sampling (Duffield, Lund and Thorup, 2007). A pair of weight r draws u from (0, 1],
// and is kept if r / u reaches a threshold t, so with probability min(1, r / t). It then weighs max(r, t), which leaves
// its expected weight as it was. No weight can exceed 1, so past t = 1 all are in effect divided by t.
#include "text/corpus/thinning.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "ranks/ranks.hpp"
#include "support/message.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// The threshold is found from a histogram of priorities. A bin is a positive float's exponent and top 6 mantissa bits,
// so there are 64 bins for each power of two.
constexpr unsigned kDroppedBits = 17;
constexpr std::int64_t kPriorityBins = std::int64_t{1} << (31 - kDroppedBits);

// (w, c) and (c, w) get the same random number, so X stays symmetric.
std::int64_t priority_bin(std::int32_t word, std::int32_t context, float count) {
  const auto [low, high] = std::minmax(word, context);
  Random random(0, Stream::kPruning, (static_cast<std::uint64_t>(low) << 32U) + high);
  const float priority = pair_weight(count) / static_cast<float>(1 - random.uniform());
  std::uint32_t bits = 0;
  std::memcpy(&bits, &priority, sizeof(bits));
  return bits >> kDroppedBits;
}

// The count whose weight is the lower edge of a bin. It inverts pair_weight.
float threshold_count(std::int64_t bin) {
  const auto bits = static_cast<std::uint32_t>(bin) << kDroppedBits;
  float threshold = 0;
  std::memcpy(&threshold, &bits, sizeof(bits));
  return static_cast<float>(kSaturationCount * std::pow(std::min<double>(threshold, 1), 4.0 / 3));
}

// Calls visit(word, context, count) for the pairs of a band, and end_row(row) after each row.
template <class Visit, class EndRow>
void for_each_pair(const PairCounts& counts, std::int64_t index, const Visit& visit, const EndRow& end_row) {
  const RowBand& band = counts.bands()[index];
  const double scale = 1 / static_cast<double>(counts.unit());
  Bytes scratch;
  const char* next = band.parts.empty() ? nullptr : counts.spool().peek(band.parts[0].bytes, scratch);
  for (std::int32_t row_in_band = 0; row_in_band < band.n_rows; ++row_in_band) {
    const std::int32_t word = counts.word_of(band, row_in_band);
    if (next != nullptr) {
      next = unpack_row(next, [&](std::int32_t context, std::int64_t sum) {
        visit(word, context, static_cast<float>(static_cast<double>(sum) * scale));
      });
    }
    end_row(band.first_row + row_in_band);
  }
}

void ignore_row(std::int32_t /*row*/) {}

// The lowest bin such that this rank has at most `capacity` pairs in it and above it.
std::int64_t threshold_bin(const PairCounts& counts, std::int64_t capacity, Run& run) {
  std::vector<std::vector<std::int64_t>> histograms(run.threads());
  counts.for_each_band([&](std::int64_t band, int thread) {
    std::vector<std::int64_t>& own = histograms[thread];
    own.resize(kPriorityBins);
    const auto tally = [&](std::int32_t word, std::int32_t context, float count) {
      ++own[priority_bin(word, context, count)];
    };
    for_each_pair(counts, band, tally, ignore_row);
  });
  std::int64_t bin = kPriorityBins;
  for (; bin > 0; --bin) {
    for (const std::vector<std::int64_t>& own : histograms) capacity -= own.empty() ? 0 : own[bin - 1];
    if (capacity < 0) break;
  }
  return bin;
}

}  // namespace

void unpack_pairs(const PairCounts& counts, std::int64_t capacity, Cooccurrences& result, Run& run) {
  Ranks& ranks = run.ranks();
  const std::vector<RowBand>& bands = counts.bands();
  std::vector<std::int64_t> sizes(bands.size());
  std::int32_t n_rows = 0;
  for (std::size_t band = 0; band < bands.size(); ++band) {
    if (!bands[band].parts.empty()) sizes[band] = bands[band].parts[0].n_pairs;
    if (bands[band].owner == ranks.rank()) n_rows += bands[band].n_rows;
  }
  const std::int64_t n_found = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
  const std::int64_t lowest = ranks.max(n_found > capacity ? threshold_bin(counts, capacity, run) : 0);
  const auto is_kept = [lowest](std::int32_t word, std::int32_t context, float count) {
    return lowest == 0 || priority_bin(word, context, count) >= lowest;
  };
  if (lowest > 0) {
    counts.for_each_band([&](std::int64_t band, int /*thread*/) {
      std::int64_t size = 0;
      const auto tally = [&](std::int32_t word, std::int32_t context, float count) {
        size += is_kept(word, context, count) ? 1 : 0;
      };
      for_each_pair(counts, band, tally, ignore_row);
      sizes[band] = size;
    });
  }

  const RankRanges ranges(sizes);
  require_memory(kBytesPerPair * static_cast<double>(ranges.total()),
                 "keeping the pairs that " + option("memory_budget") + " allows");
  Csr& pairs = result.pairs = Csr(n_rows, counts.n_words(), ranges.total());
  const float min_count = threshold_count(lowest);
  counts.for_each_band([&](std::int64_t band, int /*thread*/) {
    if (bands[band].owner != ranks.rank()) return;
    std::int64_t at = ranges.begin(static_cast<int>(band));
    const auto store = [&](std::int32_t word, std::int32_t context, float count) {
      if (!is_kept(word, context, count)) return;
      pairs.indices[at] = context;
      pairs.values[at++] = std::max(count, min_count);
    };
    for_each_pair(counts, band, store, [&](std::int32_t row) { pairs.offsets[row + 1] = at; });
  });
  result.n_pairs_found = ranks.sum(n_found);
  result.n_pairs_kept = ranks.sum(pairs.size());
}

}  // namespace parlearn::detail
