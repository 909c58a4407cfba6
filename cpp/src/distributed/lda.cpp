#include "decomposition/lda/state.hpp"
#include "distributed/mpi_transport.hpp"
#include "distributed/save_once.hpp"
#include "parlearn/mpi_lda.hpp"

namespace parlearn::mpi {

LatentDirichletAllocation fit_lda(MPI_Comm comm, const FeatureMatrix& X,
                                  const LatentDirichletAllocationOptions& options, const RunContext& context) {
  return detail::fit_lda_part(detail::make_mpi_transport(comm).get(), X, options, context);
}

void save(MPI_Comm comm, const LatentDirichletAllocation& model, const std::filesystem::path& path) {
  detail::save_once(comm, path, [&] { parlearn::save(model, path); });
}

}  // namespace parlearn::mpi
