#pragma once
// k-means on many processes. Link parlearn::mpi, which needs -DPARLEARN_MPI=ON.
//
// These functions are collective: all ranks of the communicator call them. They work on a duplicate of it, and MPI
// must be running. What one rank throws is thrown on all.
#include <mpi.h>

#include <filesystem>

#include "parlearn/kmeans.hpp"

namespace parlearn::mpi {

/// parlearn::fit_kmeans over the rows of all ranks, where "k-means++" means k-means|| (Bahmani et al., 2012).
///
/// Each rank passes any part of the rows with their weights, or an empty matrix of any shape. The model's labels are
/// those of the rank's own rows, and its centres and inertia are the same on all. The same parts give the same bits on
/// any number of threads.
///
/// Also throws std::invalid_argument on metric "manhattan", and if the ranks differ in their options, their given
/// centres, their number of columns or their storage (dense float, dense double or sparse).
[[nodiscard]] KMeans fit_kmeans(MPI_Comm comm, const FeatureMatrix& points, const KMeansOptions& options = {},
                                const RunContext& context = {}, const ClusterExtras& extras = {});

/// Rank 0 writes an ordinary model file, which is whole by the time that any rank returns. All name the same path.
/// The file has no labels, which stay with the rows.
void save(MPI_Comm comm, const KMeans& model, const std::filesystem::path& path);

}  // namespace parlearn::mpi
