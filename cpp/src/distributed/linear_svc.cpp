#include "core/ranks.hpp"
#include "distributed/mpi_transport.hpp"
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
  const std::unique_ptr<detail::Transport> transport = detail::make_mpi_transport(comm);
  detail::Ranks ranks(transport.get());
  ranks.together("save", [&] {
    ranks.require_same("the path", path.native());
    if (ranks.rank() == 0) parlearn::save(model, path);
  });
}

}  // namespace parlearn::mpi
