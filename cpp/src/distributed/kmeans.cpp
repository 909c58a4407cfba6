#include "cluster/kmeans_state.hpp"
#include "distributed/mpi_transport.hpp"
#include "distributed/save_once.hpp"
#include "parlearn/mpi_kmeans.hpp"

namespace parlearn::mpi {

KMeans fit_kmeans(MPI_Comm comm, const FeatureMatrix& points, const KMeansOptions& options, const RunContext& context,
                  const ClusterExtras& extras) {
  return detail::fit_kmeans_part(detail::make_mpi_transport(comm).get(), points, options, context, extras);
}

void save(MPI_Comm comm, const KMeans& model, const std::filesystem::path& path) {
  using Access = detail::ClusteringAccess;
  detail::save_once(comm, path, [&] {
    parlearn::save(Access::with_state(model, detail::with_labels(Access::state(model), {})), path);
  });
}

}  // namespace parlearn::mpi
