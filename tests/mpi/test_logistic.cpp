#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "job.hpp"
#include "logistic_rows.hpp"
#include "parlearn/mpi_logistic_regression.hpp"

namespace parlearn::test {
namespace {

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

// Of three ranks, the first has no rows, and the second only one class.
LogisticRegression fit_logistic_parts(MPI_Comm comm, const LogisticRows& rows, const LogisticRegressionOptions& options,
                                      const LinearClassifierExtras& extras = {}) {
  const std::array<std::int64_t, 4> cuts{0, 0, 20, rows.count};
  const std::int64_t begin = cuts[rank_in(comm)];
  const std::int64_t end = cuts[rank_in(comm) + 1];
  return mpi::fit_logistic_regression(comm, begin == end ? FeatureMatrix() : rows.sparse(begin, end),
                                      {rows.labels.data() + begin, end - begin}, options, {}, extras);
}

TEST(logistic_ranks_find_the_optimum_of_one_process) {
  on_comm(3, [](MPI_Comm comm) {
    for (const auto& [n_classes, l1_ratio] : {std::pair{3, 0.0}, {2, 1.0}}) {
      const LogisticRows rows(100, 4, 3, n_classes);
      LogisticRegressionOptions options;
      options.l1_ratio = l1_ratio;
      LinearClassifierExtras extras;
      extras.class_weight.balanced = true;
      const LogisticRegression model = fit_logistic_parts(comm, rows, options, extras);
      const std::vector<double> found = model.predict_proba(rows.sparse());
      const std::vector<double> expected =
          fit_logistic_regression(rows.sparse(), rows.labels, options, {}, extras).predict_proba(rows.sparse());
      CHECK(model.converged());
      for (std::size_t at = 0; at < found.size(); ++at) CHECK_NEAR(found[at], expected[at], 1e-5);

      int process = getpid();
      MPI_Bcast(&process, 1, MPI_INT, 0, comm);
      const auto path = std::filesystem::temp_directory_path() / ("parlearn-logistic-" + std::to_string(process));
      mpi::save(comm, model, path);
      CHECK(load<LogisticRegression>(path).predict_proba(rows.sparse()) == found);
      MPI_Barrier(comm);
      if (rank_in(comm) == 0) std::filesystem::remove(path);
    }
  });
}

TEST(logistic_ranks_must_agree) {
  on_comm(3, [](MPI_Comm comm) {
    const LogisticRows rows(100, 4, 3, 2);
    LogisticRegressionOptions options;
    options.C = 1 + rank_in(comm);
    CHECK_THROWS(std::invalid_argument, "C", fit_logistic_parts(comm, rows, options));
    LinearClassifierExtras extras;
    extras.class_weight.by_label[3] = 1 + rank_in(comm);
    CHECK_THROWS(std::invalid_argument, "class_weight", fit_logistic_parts(comm, rows, {}, extras));
    const std::vector<double> intercept{1.0 + rank_in(comm)};
    extras = {};
    extras.intercept = intercept;
    CHECK_THROWS(std::invalid_argument, "the start", fit_logistic_parts(comm, rows, {}, extras));
  });
}

}  // namespace
}  // namespace parlearn::test
