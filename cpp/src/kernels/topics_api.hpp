#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// One occurrence of a word. Counts are sums of weights, which are 1 for whole-number data.
struct Occurrence {
  std::uint32_t document;  ///< Where its document's state starts, in fours of integers.
  std::uint16_t topic;
  std::uint16_t weight;
  std::uint16_t length;  ///< Of its document's list, a multiple of 4; or 0 if the document has a row of counts.
  std::uint16_t slot;    ///< Its place in that list, whose entries are weight << 16 | topic.
};

/// A word's consecutive occurrences in a block.
struct WordRun {
  std::int64_t state;  ///< Where the word's state starts.
  std::int32_t size;
  bool is_list;  ///< The state is a number of pairs and then each topic and count, rather than a row of counts.
};

/// A pass of collapsed Gibbs sampling over a block. Arrays over topics have `stride` entries.
struct GibbsBlock {
  const WordRun* runs;
  std::int64_t n_runs;
  Occurrence* occurrences;  ///< kGibbsLookahead more, and as many more runs, must be readable.
  std::int32_t* words;
  std::int32_t* documents;
  std::int64_t* totals;  ///< n_t.
  const float* alpha;    ///< 0 in the padding.
  float beta;
  float beta_sum;
  std::int32_t n_topics;
  std::int32_t stride;
  bool has_lists;     ///< Does any of the documents have a list?
  bool is_narrow;     ///< Do their rows have 16 bits for a count, which halves a scan's traffic?
  bool is_symmetric;  ///< Is alpha the same for all topics?
  bool initializes;   ///< Add each occurrence to a uniformly random topic instead.
  std::uint64_t seed;
  float* scratch;             ///< 2 stride.
  std::int32_t* word_counts;  ///< Zero before and after.
};

inline constexpr std::int64_t kGibbsLookahead = 4;

/// One step of a document's variational inference: sums[t] = sum_i counts[i] row_i[t] / norms[i], where
/// norms[i] = row_i . theta and row_i is row words[i] of the table.
struct TopicResponsibilities {
  const float* table;
  std::int64_t stride;  ///< A multiple of 16.
  const std::int32_t* words;
  const float* counts;
  std::int64_t size;
  const float* theta;
  float* norms;
  float* sums;
};

struct TopicKernels {
  std::int32_t gibbs_width;  ///< GibbsBlock::stride is a multiple of it.
  void (*sample)(const GibbsBlock& block);
  void (*responsibilities)(const TopicResponsibilities& step);
  /// theta = exp(digamma(gamma) - its largest value), or `least` if that is more, for gamma from 1e-8 to 1e30.
  /// Both arrays are padded to a multiple of 16, gamma with positive values.
  void (*topic_weights)(const float* gamma, float* theta, std::int64_t size, float least);
};

}  // namespace parlearn::kernels
