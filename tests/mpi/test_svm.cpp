#include <array>

#include "job.hpp"
#include "logistic_rows.hpp"
#include "parlearn/mpi_linear_svc.hpp"

namespace parlearn::test {
namespace {

// Of four ranks, one has no rows, and two have one class each.
LinearSVC fit_svc_parts(MPI_Comm comm, const LogisticRows& rows, const LinearSVCOptions& options, int threads = 1) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  const std::array<std::int64_t, 5> cuts{0, 20, 20, rows.count * 3 / 4, rows.count};
  const std::int64_t size = cuts[rank + 1] - cuts[rank];
  return mpi::fit_linear_svc(comm, size == 0 ? FeatureMatrix() : rows.sparse(cuts[rank], cuts[rank + 1]),
                             {rows.labels.data() + cuts[rank], size}, options, {threads, {}, {}});
}

TEST(svm_ranks_come_within_their_gap_of_the_optimum) {
  on_comm(4, [](MPI_Comm comm) {
    const LogisticRows rows(400, 10, 4, 2);
    const LinearSVCOptions options{"l2", "hinge", 1e-2, 0.05};
    const LinearSVC model = fit_svc_parts(comm, rows, options);
    const LinearSVC exact = fit_linear_svc(rows.sparse(), rows.labels, {"l2", "hinge", 1e-6, 0.05});
    const double excess = model.history().back().loss - exact.history().back().loss;
    CHECK(model.converged() && model.solver() == "dso");
    CHECK(excess > -1e-6 && excess <= model.dual_gap()[0]);
  });
}

TEST(svm_ranks_have_the_same_bits_on_any_number_of_threads) {
  on_comm(4, [](MPI_Comm comm) {
    const LogisticRows rows(8000, 60, 20, 2);
    LinearSVCOptions options;
    options.max_iter = 2;
    CHECK(fit_svc_parts(comm, rows, options, 1).decision_function(rows.sparse()) ==
          fit_svc_parts(comm, rows, options, 3).decision_function(rows.sparse()));
    options.solver = "dcd";
    CHECK_THROWS(std::invalid_argument, "across ranks", fit_svc_parts(comm, rows, options));
  });
}

}  // namespace
}  // namespace parlearn::test
