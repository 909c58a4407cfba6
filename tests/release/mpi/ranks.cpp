// Links the installed parlearn::mpi. Each rank holds one point, its own number, and the one centre is their mean.
#include <cmath>

#include "parlearn/mpi_kmeans.hpp"

int main(int argc, char** argv) {
  int level = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  const double point = rank;
  parlearn::KMeansOptions options;
  options.n_clusters = 1;
  const parlearn::KMeans model =
      parlearn::mpi::fit_kmeans(MPI_COMM_WORLD, parlearn::MatrixView<const double>(&point, 1, 1), options);
  MPI_Finalize();
  return size > 1 && std::abs(model.cluster_centers().row(0)[0] - (size - 1) / 2.0) < 1e-6 ? 0 : 1;
}
