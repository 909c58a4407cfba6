#pragma once
#include <cstdint>
#include <vector>

#include "text/cooccurrences.hpp"
#include "text/corpus/tokens.hpp"

namespace parlearn::detail {

/// The number of a token that is not in the vocabulary.
inline constexpr std::int32_t kRareWord = -2;

/// Collective. Throws std::invalid_argument unless at least two words are left.
Vocabulary choose_vocabulary(const Tokens& tokens, const CorpusOptions& options, const MemoryPlan& plan, Run& run);

/// For each of the dictionary's ids, the word's place in the vocabulary, or kRareWord.
std::vector<std::int32_t> vocabulary_indices(const TokenDictionary& dictionary, const Vocabulary& vocabulary, Run& run);

/// Estimates the vocabulary's memory in bytes, including the later tables that have an entry for each word.
double bytes_of(const Vocabulary& vocabulary);

}  // namespace parlearn::detail
