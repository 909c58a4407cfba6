#pragma once
// Word vectors on many processes. Link parlearn::mpi, which needs -DPARLEARN_MPI=ON.
#include <mpi.h>

#include "parlearn/word_rank.hpp"

namespace parlearn::mpi {

/// Collective: parlearn::fit_word_rank over the sentences of all ranks. It works on a duplicate of the communicator,
/// and what one rank throws is thrown on all.
///
/// Each rank passes any part of the corpus, which may be empty, and gets the same whole model.
/// Also throws std::invalid_argument if the ranks differ in their options.
[[nodiscard]] WordRank fit_word_rank(MPI_Comm comm, const Corpus& part, const WordRankOptions& options = {},
                                     const RunContext& context = {});

/// Rank 0 writes the file, which is whole by the time that any rank returns.
void save(MPI_Comm comm, const WordRank& model, const std::filesystem::path& path);

}  // namespace parlearn::mpi
