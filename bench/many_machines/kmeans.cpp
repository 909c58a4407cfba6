// Times k-means on the ranks of a job, which share the rows equally. Rank 0 prints.
#include "clustering/kmeans_blobs.hpp"
#include "parlearn/mpi_kmeans.hpp"

namespace parlearn::bench {
namespace {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void time_on_ranks(const Flags& flags) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  time_kmeans(flags, world_rank(), size,
              [](const auto&... arguments) { return mpi::fit_kmeans(MPI_COMM_WORLD, arguments...); });
}

}  // namespace
}  // namespace parlearn::bench

int main(int argc, char** argv) {
  namespace bench = parlearn::bench;
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  if (bench::world_rank() > 0) std::cout.setstate(std::ios::failbit);
  const int status = bench::run_on("generated blobs", argc, argv, bench::kmeans_flags(), bench::time_on_ranks);
  MPI_Finalize();
  return status;
}
