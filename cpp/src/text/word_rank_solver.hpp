#pragma once
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/word_rank.hpp"

namespace parlearn::detail {

/// Throws std::invalid_argument, naming the option at fault. It checks those of the corpus too.
void check_options(const WordRankOptions& options);

/// Throws MemoryLimitError if so many words' factors cannot fit.
void require_word_rank_memory(double n_words, const WordRankOptions& options, const Run& run);

/// Collective. Turns Cooccurrences::pairs into a vector for each word, the same on all ranks, and fills in the options
/// that were left empty. Each pass is reported, and added to the history, as the stage "fit".
Matrix train_word_rank(Csr pairs, WordRankOptions& options, std::vector<Progress>& history, Run& run);

}  // namespace parlearn::detail
