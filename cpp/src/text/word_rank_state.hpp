#pragma once
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/dense.hpp"
#include "parlearn/word_rank.hpp"
#include "recommenders/base/packed_candidates.hpp"
#include "support/lazy.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

struct WordRankState {
  WordRankOptions settings;
  IdMap words;
  std::vector<std::int64_t> counts;
  std::int64_t n_tokens = 0;
  std::int64_t n_pairs_found = 0;
  std::int64_t n_pairs_kept = 0;
  Matrix vectors;
  std::vector<Progress> history;

  Lazy<Matrix> unit_vectors;
  Lazy<PackedCandidates> packed_unit_vectors;
};

struct WordRankAccess {
  static WordRank publish(WordRankState state) { return WordRank(std::make_shared<WordRankState>(std::move(state))); }
  static const WordRankState& state(const WordRank& model) { return *model.state_; }
};

template <>
struct OptionFields<WordRankOptions> {
  static constexpr const char* kKind = "word_rank";
  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_factors", &WordRankOptions::n_factors);
    visit("window", &WordRankOptions::window);
    visit("min_count", &WordRankOptions::min_count);
    visit("max_words", &WordRankOptions::max_words);
    visit("loss", &WordRankOptions::loss);
    visit("rank_transform", &WordRankOptions::rank_transform);
    visit("alpha", &WordRankOptions::alpha);
    visit("beta", &WordRankOptions::beta);
    visit("learning_rate", &WordRankOptions::learning_rate);
    visit("max_iter", &WordRankOptions::max_iter);
    visit("memory_budget", &WordRankOptions::memory_budget);
    visit("random_state", &WordRankOptions::random_state);
  }
  static void check_resolved(const WordRankOptions& options);
};

/// fit_word_rank, across the ranks of the transport if there is one.
WordRank fit_word_rank_part(Transport* transport, const Corpus& part, const WordRankOptions& options,
                            const RunContext& context);

}  // namespace parlearn::detail
