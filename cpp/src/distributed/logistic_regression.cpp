#include "distributed/mpi_transport.hpp"
#include "distributed/save_once.hpp"
#include "linear/logistic/fit.hpp"
#include "parlearn/mpi_logistic_regression.hpp"

namespace parlearn::mpi {

LogisticRegression fit_logistic_regression(MPI_Comm comm, const FeatureMatrix& features,
                                           Span<const std::int64_t> labels, const LogisticRegressionOptions& options,
                                           const RunContext& context, const LinearClassifierExtras& extras) {
  return detail::fit_logistic_part(detail::make_mpi_transport(comm).get(), features, labels, options, context, extras);
}

void save(MPI_Comm comm, const LogisticRegression& model, const std::filesystem::path& path) {
  detail::save_once(comm, path, [&] { parlearn::save(model, path); });
}

}  // namespace parlearn::mpi
