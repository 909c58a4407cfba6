#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/corpus.hpp"

namespace parlearn::detail {

/// The count from which a pair has full weight.
inline constexpr float kSaturationCount = 100;

/// GloVe's weight min(1, (X / 100)^0.75) (Pennington, Socher and Manning, 2014), by square roots, which round alike on
/// every platform. Thinning preserves its expectation.
inline float pair_weight(float count) {
  const float share = std::min(count / kSaturationCount, 1.0F);
  return std::sqrt(share * std::sqrt(share));
}

/// The same on all ranks.
struct Vocabulary {
  std::vector<std::string> words;  ///< Commonest first, and in order of bytes among equals.
  std::vector<std::int64_t> counts;
  std::int64_t n_tokens = 0;  ///< Of the whole corpus, rare words included.
};

struct Cooccurrences {
  Vocabulary vocabulary;
  /// X, with a column for each word. Rows are distributed cyclically: row i is that of word i * ranks + rank.
  Csr pairs;
  /// Totals over all ranks. Fewer are kept than found if the pairs had to be sampled to fit memory_budget.
  std::int64_t n_pairs_found = 0;
  std::int64_t n_pairs_kept = 0;
};

/// Throws std::invalid_argument, naming the option at fault.
void check_options(const CorpusOptions& options);

/// Collective: each rank passes any part of the corpus. The bits do not depend on the threads.
Cooccurrences count_cooccurrences(const Corpus& corpus, const CorpusOptions& options, Run& run);

}  // namespace parlearn::detail
