#pragma once
// The sampler's state, cut into bands of documents and bands of words. A document or a word with many occurrences has a
// row of counts, and one with few has a list, so memory is linear in the occurrences for any number of topics.
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "decomposition/lda/occurrences.hpp"
#include "kernels/topics_api.hpp"
#include "schedule/block_layout.hpp"

namespace parlearn::detail::lda {

/// Bands of words are whole pages of this many integers, which travel between ranks as columns.
inline constexpr std::int64_t kPageSize = 256;

/// n_wt, with the same layout on all ranks. A band starts with its words' totals for each topic, as 64-bit integers.
struct WordBands {
  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(starts.size()) - 1; }

  /// Calls visit(topic, count) for each count of a word that is not 0.
  template <class Visit>
  void for_each_count(std::int64_t place, std::int32_t n_topics, const Visit& visit) const {
    const std::int32_t* const own = state.data() + runs[place].state;
    if (runs[place].is_list) {
      for (std::int64_t pair = 0; pair < own[0]; ++pair) visit(own[1 + (2 * pair)], own[2 + (2 * pair)]);
      return;
    }
    for (std::int32_t topic = 0; topic < n_topics; ++topic) {
      if (own[topic] != 0) visit(topic, own[topic]);
    }
  }

  std::vector<std::int32_t> words;     ///< Those that occur, band after band. A word's index here is its place.
  std::vector<kernels::WordRun> runs;  ///< By place, with no size.
  std::vector<std::int64_t> cuts;      ///< The first place of each band.
  std::vector<std::int64_t> starts;    ///< Of each band in `state`.
  Buffer<std::int32_t> state;
};

/// Some documents' n_dt, and their occurrences, block after block and word after word.
struct DocumentBand {
  struct Document {
    std::uint32_t start;   ///< As in kernels::Occurrence.
    std::uint16_t length;  ///< Likewise.
  };

  std::vector<Document> documents;
  bool has_lists = false;
  bool is_narrow = false;  ///< As in kernels::GibbsBlock.
  Buffer<std::int32_t> state;
  Buffer<kernels::Occurrence> occurrences;
  std::vector<kernels::WordRun> runs;
  std::vector<std::int64_t> first_run;  ///< Of each block, and then their number.
  std::vector<std::int64_t> first_occurrence;
};

struct TopicGrid {
  std::int32_t n_topics = 0;
  std::int32_t stride = 0;
  WordBands words;
  std::vector<DocumentBand> documents;  ///< None on a rank with no occurrences.
};

/// Collective. In a single process it depends on the data alone.
GridShape shape_for_topics(const OccurrenceCounts& occurrences, Run& run);

/// Collective. Every count is 0. With `rows_for_all_words`, no word has a list.
TopicGrid lay_out_topics(const FeatureMatrix& counts, const OccurrenceCounts& occurrences, std::int32_t n_topics,
                         GridShape shape, bool rows_for_all_words, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail::lda
