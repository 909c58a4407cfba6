#pragma once
// Topic models on many processes. Link parlearn::mpi, which needs -DPARLEARN_MPI=ON.
#include <mpi.h>

#include "parlearn/lda.hpp"

namespace parlearn::mpi {

/// Collective: parlearn::fit_lda over the documents of all ranks, by F+Nomad LDA. Documents stay where they are, and
/// the words' counts travel in an order that depends on timing, so a seed does not fix the result. It works on a
/// duplicate of the communicator, and what one rank throws is thrown on all.
///
/// Each rank passes any part of the rows, or an empty matrix of any shape, and gets the same whole model, which any one
/// of them may save. Progress is reported on rank 0. Also throws std::invalid_argument if the ranks differ in their
/// options, their number of columns or their storage (dense float, dense double or sparse).
[[nodiscard]] LatentDirichletAllocation fit_lda(MPI_Comm comm, const FeatureMatrix& X,
                                                const LatentDirichletAllocationOptions& options = {},
                                                const RunContext& context = {});

/// Rank 0 writes the file, which is whole by the time that any rank returns.
void save(MPI_Comm comm, const LatentDirichletAllocation& model, const std::filesystem::path& path);

}  // namespace parlearn::mpi
