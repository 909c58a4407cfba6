#include "decomposition/decomposition.hpp"
#include "distributed/mpi_transport.hpp"
#include "distributed/save_once.hpp"
#include "parlearn/mpi_pca.hpp"

namespace parlearn::mpi {

PCA fit_pca(MPI_Comm comm, const FeatureMatrix& rows, const PCAOptions& options, const RunContext& context) {
  return detail::fit_pca_part(detail::make_mpi_transport(comm).get(), rows, options, context);
}

void save(MPI_Comm comm, const PCA& model, const std::filesystem::path& path) {
  detail::save_once(comm, path, [&] { parlearn::save(model, path); });
}

}  // namespace parlearn::mpi
