#pragma once
// Linear support vector machines on many processes. Link parlearn::mpi, which needs -DPARLEARN_MPI=ON.
//
// These functions are collective: all ranks of the communicator call them. They work on a duplicate of it, and MPI
// must be running. What one rank throws is thrown on all.
#include <mpi.h>

#include <filesystem>

#include "parlearn/linear_svc.hpp"

namespace parlearn::mpi {

/// parlearn::fit_linear_svc by DSO, which "auto" means here. Rows stay where they are, and weights go round the ranks.
///
/// Each rank passes any part of the rows with their labels and weights, or an empty matrix of any shape, and gets the
/// whole model. The same parts give the same bits on any number of threads.
///
/// Also throws std::invalid_argument on another solver or the L1 penalty, and if the ranks differ in their options,
/// class weights, number of columns or storage (dense float, dense double or sparse).
[[nodiscard]] LinearSVC fit_linear_svc(MPI_Comm comm, const FeatureMatrix& features, Span<const std::int64_t> labels,
                                       const LinearSVCOptions& options = {}, const RunContext& context = {},
                                       const LinearClassifierExtras& extras = {});

/// Rank 0 writes an ordinary model file, which is whole by the time that any rank returns. All name the same path.
void save(MPI_Comm comm, const LinearSVC& model, const std::filesystem::path& path);

}  // namespace parlearn::mpi
