#pragma once
// A seeded corpus, and a comparison of counts.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "check.hpp"
#include "support/random.hpp"
#include "text/cooccurrences.hpp"

namespace parlearn::test {

using Sentences = std::vector<std::vector<std::string>>;

inline Sentences zipf_sentences(int n_sentences, int longest, double n_words) {
  detail::Random random(7, detail::Stream::kSynthetic);
  Sentences sentences(n_sentences);
  for (std::vector<std::string>& words : sentences) {
    words.resize(random.below(longest + 1));
    for (std::string& word : words) word = "é" + std::to_string(static_cast<int>(std::pow(n_words, random.uniform())));
  }
  return sentences;
}

/// Every `step`th sentence, from `first`.
inline Corpus corpus_of(const Sentences& sentences, std::size_t first = 0, std::size_t step = 1) {
  return [&sentences, first, step](CorpusSink& sink) {
    for (std::size_t at = first; at < sentences.size(); at += step) sink.add_sentence(sentences[at]);
  };
}

inline detail::Cooccurrences count_alone(const Corpus& corpus, const CorpusOptions& options, int threads = 2) {
  RunContext context;
  context.n_jobs = threads;
  detail::Run run(context);
  return detail::count_cooccurrences(corpus, options, run);
}

/// `part` has the bits of the rows of `whole` that are dealt to this rank.
inline void check_same_counts(const detail::Cooccurrences& part, const detail::Cooccurrences& whole, int rank = 0,
                              int n_ranks = 1) {
  CHECK(part.vocabulary.words == whole.vocabulary.words && part.vocabulary.counts == whole.vocabulary.counts);
  CHECK(part.vocabulary.n_tokens == whole.vocabulary.n_tokens);
  CHECK(part.n_pairs_found == whole.n_pairs_found && part.n_pairs_kept == whole.n_pairs_kept);
  const detail::Csr& own = part.pairs;
  const detail::Csr& all = whole.pairs;
  CHECK(own.cols == all.cols && own.rows == (all.rows + n_ranks - 1 - rank) / n_ranks);
  CHECK(own.offsets[own.rows] == own.size());
  for (std::int32_t row = 0; row < own.rows; ++row) {
    const std::int32_t word = (row * n_ranks) + rank;
    const auto same = [&](const auto& left, const auto& right) {
      return std::equal(left.data() + own.offsets[row], left.data() + own.offsets[row + 1],
                        right.data() + all.offsets[word], right.data() + all.offsets[word + 1]);
    };
    CHECK(same(own.indices, all.indices) && same(own.values, all.values));
  }
}

}  // namespace parlearn::test
