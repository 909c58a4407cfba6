#pragma once
// Logistic regression on many processes. Link parlearn::mpi, which needs -DPARLEARN_MPI=ON.
//
// These functions are collective: all ranks of the communicator call them. They work on a duplicate of it, and MPI
// must be running. What one rank throws is thrown on all.
#include <mpi.h>

#include <filesystem>

#include "parlearn/logistic_regression.hpp"

namespace parlearn::mpi {

/// parlearn::fit_logistic_regression over the rows of all ranks, which all get the same model.
///
/// Each rank passes any part of the rows with their labels and weights, or an empty matrix of any shape. The classes
/// are those of all ranks, and balanced class weights count all rows.
///
/// Also throws std::invalid_argument if the ranks differ in their options, class weights, starting coefficients, number
/// of columns or storage (dense float, dense double or sparse).
[[nodiscard]] LogisticRegression fit_logistic_regression(MPI_Comm comm, const FeatureMatrix& features,
                                                         Span<const std::int64_t> labels,
                                                         const LogisticRegressionOptions& options = {},
                                                         const RunContext& context = {},
                                                         const LinearClassifierExtras& extras = {});

/// Rank 0 writes an ordinary model file, which is whole by the time that any rank returns. All name the same path.
void save(MPI_Comm comm, const LogisticRegression& model, const std::filesystem::path& path);

}  // namespace parlearn::mpi
