#pragma once
// word2vec's formats: a line "WORDS FACTORS", and then for each word its text, a space, its vector and a line end.
#include "container/files.hpp"
#include "parlearn/word_rank.hpp"

namespace parlearn::detail {

/// Throws std::invalid_argument, naming a word that the formats cannot hold.
void check_word2vec_words(const WordRank& model);

/// For words that have passed that check. The sink is called on the calling thread.
void write_word2vec(const WordRank& model, const Word2VecOptions& options, const ByteSink& sink,
                    const RunContext& context);

}  // namespace parlearn::detail
