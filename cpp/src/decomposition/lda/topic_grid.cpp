#include "decomposition/lda/topic_grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernels/dispatch.hpp"
#include "ranks/ranks.hpp"
#include "support/message.hpp"

namespace parlearn::detail::lda {
namespace {

// Up to this stride, a vector scan of a row is faster than any list.
constexpr std::int64_t kLargestStrideWithoutLists = 128;
// Beyond it, a document or a word has a list if there are this many topics for each of its occurrences. Both were
// timed on 20 newsgroups and Wikipedia, at 1,000 topics.
constexpr std::int64_t kTopicsPerListedInDocument = 10;
constexpr std::int64_t kTopicsPerListedOfWord = 2;

std::int64_t round_up(std::int64_t size, std::int64_t step) { return (size + step - 1) / step * step; }

WordBands lay_out_words(const std::vector<std::int64_t>& sizes, std::int32_t n_bands, std::int64_t stride,
                        bool all_rows, std::uint64_t seed) {
  const auto n_words = static_cast<std::int32_t>(sizes.size());
  Bands bands = partition_into_bands(
      n_words, n_bands, std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}),
      [&](std::int32_t word) { return sizes[word]; }, Random(seed, Stream::kBands, 1));
  WordBands laid;
  std::int64_t end = 0;
  for (std::int32_t band = 0; band < n_bands; ++band) {
    laid.cuts.push_back(static_cast<std::int64_t>(laid.words.size()));
    laid.starts.push_back(end);
    end += 2 * stride;
    // By falling size, rows come before lists and stay aligned, and the length of the next run is easy to predict.
    const auto first = bands.order.begin() + bands.cuts[band];
    const auto last = bands.order.begin() + bands.cuts[band + 1];
    std::stable_sort(first, last, [&](std::int32_t left, std::int32_t right) { return sizes[left] > sizes[right]; });
    for (auto word = first; word != last && sizes[*word] > 0; ++word) {
      const bool is_list =
          !all_rows && stride > kLargestStrideWithoutLists && sizes[*word] * kTopicsPerListedOfWord < stride;
      laid.words.push_back(*word);
      laid.runs.push_back({end, 0, is_list});
      end += is_list ? 1 + (2 * sizes[*word]) : stride;
    }
    end = round_up(end, kPageSize);
  }
  laid.cuts.push_back(static_cast<std::int64_t>(laid.words.size()));
  laid.starts.push_back(end);
  require_memory(4 * static_cast<double>(end), "the words' counts for this " + option("n_components"));
  laid.state = Buffer<std::int32_t>(end);
  return laid;
}

// The length of a document's list, or 0 for a row.
std::int64_t list_length(std::int64_t size, std::int64_t stride) {
  return stride > kLargestStrideWithoutLists && size * kTopicsPerListedInDocument < stride ? round_up(size, 4) : 0;
}

DocumentBand lay_out_band(const FeatureMatrix& counts, const OccurrenceCounts& found, std::vector<std::int32_t> rows,
                          const TopicGrid& grid, const std::vector<std::int32_t>& place_of_word, Run& run, int thread) {
  const std::vector<std::int64_t>& sizes = found.of_document;
  std::stable_sort(rows.begin(), rows.end(), [&](auto left, auto right) { return sizes[left] > sizes[right]; });
  while (!rows.empty() && sizes[rows.back()] == 0) rows.pop_back();

  DocumentBand band;
  band.is_narrow =
      grid.stride > kLargestStrideWithoutLists && !rows.empty() &&
      static_cast<double>(sizes[rows[0]]) * found.grain / found.unit <= std::numeric_limits<std::int16_t>::max();
  RowReader reader(counts);
  const WordBands& words = grid.words;
  std::vector<std::int64_t> cursors(words.words.size());
  std::int64_t end = 0;
  for (const std::int32_t row : rows) {
    if (run.stopping(thread)) return band;
    const std::int64_t length = list_length(sizes[row], grid.stride);
    if (end / 4 > std::numeric_limits<std::uint32_t>::max()) throw std::length_error("X has too many documents");
    band.documents.push_back({static_cast<std::uint32_t>(end / 4), static_cast<std::uint16_t>(length)});
    band.has_lists = band.has_lists || length > 0;
    end += length > 0 ? length : grid.stride / (band.is_narrow ? 2 : 1);
    reader.for_each(row, [&](std::int64_t word, double value) {
      if (value > 0) cursors[place_of_word[word]] += found.count_of(value);
    });
  }
  band.state = Buffer<std::int32_t>(end);

  std::int64_t position = 0;
  for (std::int32_t block = 0; block < words.size(); ++block) {
    band.first_run.push_back(static_cast<std::int64_t>(band.runs.size()));
    band.first_occurrence.push_back(position);
    for (std::int64_t place = words.cuts[block]; place < words.cuts[block + 1]; ++place) {
      if (cursors[place] == 0) continue;
      band.runs.push_back(
          {words.runs[place].state, static_cast<std::int32_t>(cursors[place]), words.runs[place].is_list});
      position += std::exchange(cursors[place], position);
    }
  }
  band.first_run.push_back(static_cast<std::int64_t>(band.runs.size()));
  band.runs.resize(band.runs.size() + kernels::kGibbsLookahead);
  band.runs.shrink_to_fit();

  band.occurrences = Buffer<kernels::Occurrence>(position + kernels::kGibbsLookahead);
  for (std::size_t at = 0; at < rows.size() && !run.stopping(thread); ++at) {
    const DocumentBand::Document document = band.documents[at];
    std::uint16_t slot = 0;
    reader.for_each(rows[at], [&](std::int64_t word, double value) {
      if (value == 0) return;
      const std::int64_t count = found.count_of(value);
      const std::uint16_t weight = found.weight_of(value, count);
      for (std::int64_t copy = 0; copy < count; ++copy) {
        band.occurrences[cursors[place_of_word[word]]++] = {document.start, 0, weight, document.length, slot++};
      }
    });
  }
  return band;
}

}  // namespace

GridShape shape_for_topics(const OccurrenceCounts& occurrences, Run& run) {
  // A word is loaded once for each band of documents, so there are few of those: a power of two, which threads share
  // evenly. A small corpus is one block, whose totals are never stale.
  constexpr std::int64_t kOccurrencesPerSquare = 1 << 14;
  constexpr std::int64_t kMostRowBands = 256;
  const auto side_for = [&](std::int64_t size) {
    std::int64_t side = 1;
    while (side < kMostRowBands && 4 * side * side * kOccurrencesPerSquare <= size) side *= 2;
    return side;
  };
  Ranks& ranks = run.ranks();
  std::int64_t row_bands = side_for(occurrences.local_total);
  std::int64_t col_bands = row_bands == 1 ? 1 : 4 * row_bands;
  if (!ranks.is_single()) {
    const std::int64_t workers = std::min<std::int64_t>(run.threads(), 2 * row_bands);
    row_bands = occurrences.local_total == 0 ? 0 : round_up(row_bands, workers);
    col_bands = std::max(4 * side_for(occurrences.total), 8 * ranks.sum(workers));
  }
  return {static_cast<std::int32_t>(row_bands), static_cast<std::int32_t>(col_bands)};
}

TopicGrid lay_out_topics(const FeatureMatrix& counts, const OccurrenceCounts& occurrences, std::int32_t n_topics,
                         GridShape shape, bool rows_for_all_words, std::uint64_t seed, Run& run) {
  TopicGrid grid;
  grid.n_topics = n_topics;
  grid.stride = static_cast<std::int32_t>(round_up(n_topics, run.ranks().max(kernels::active().topics->gibbs_width)));
  grid.words = lay_out_words(occurrences.of_word, shape.col_bands, grid.stride, rows_for_all_words, seed);
  std::vector<std::int32_t> place_of_word(counts.cols());
  for (std::size_t place = 0; place < grid.words.words.size(); ++place) {
    place_of_word[grid.words.words[place]] = static_cast<std::int32_t>(place);
  }

  const auto size = static_cast<double>(occurrences.local_total);
  const double runs = std::min(size, static_cast<double>(grid.words.words.size()) * shape.row_bands);
  double bytes = (size * sizeof(kernels::Occurrence)) + (runs * sizeof(kernels::WordRun));
  for (const std::int64_t length : occurrences.of_document) {
    const std::int64_t listed = list_length(length, grid.stride);
    bytes += 4 * static_cast<double>(listed > 0 || length == 0 ? listed : grid.stride);
  }
  require_memory(bytes, "the topics of X's occurrences");

  const Bands rows = partition_into_bands(
      static_cast<std::int32_t>(counts.rows()), shape.row_bands, occurrences.local_total,
      [&](std::int32_t row) { return occurrences.of_document[row]; }, Random(seed, Stream::kBands, 0));
  grid.documents.resize(shape.row_bands);
  run.for_each(shape.row_bands, [&](std::int64_t band, int thread) {
    grid.documents[band] = lay_out_band(
        counts, occurrences, {rows.order.begin() + rows.cuts[band], rows.order.begin() + rows.cuts[band + 1]}, grid,
        place_of_word, run, thread);
  });
  return grid;
}

}  // namespace parlearn::detail::lda
