#include "distributed/mpi_transport.hpp"
#include "distributed/save_once.hpp"
#include "linear/svm/fit.hpp"
#include "parlearn/mpi_linear_svc.hpp"

namespace parlearn::mpi {

LinearSVC fit_linear_svc(MPI_Comm comm, const FeatureMatrix& features, Span<const std::int64_t> labels,
                         const LinearSVCOptions& options, const RunContext& context,
                         const LinearClassifierExtras& extras) {
  return detail::fit_linear_svc_part(detail::make_mpi_transport(comm).get(), features, labels, options, context,
                                     extras);
}

void save(MPI_Comm comm, const LinearSVC& model, const std::filesystem::path& path) {
  detail::save_once(comm, path, [&] { parlearn::save(model, path); });
}

}  // namespace parlearn::mpi
