#include <array>
#include <vector>

#include "job.hpp"
#include "parlearn/mpi_lda.hpp"

namespace parlearn::test {
namespace {

TEST(lda_ranks_count_every_word_once_and_match_one_process) {
  on_comm(3, [](MPI_Comm comm) {
    constexpr std::int64_t kRows = 90;
    constexpr std::int64_t kCols = 30;
    std::vector<double> values(kRows * kCols);
    for (std::int64_t row = 0; row < kRows; ++row) {
      for (std::int64_t word = 0; word < 10; ++word) {
        values[(row * kCols) + (10 * (row % 3)) + word] = static_cast<double>((row + word) % 4);
      }
    }
    const auto rows = [&](std::int64_t begin, std::int64_t end) {
      return FeatureMatrix(MatrixView<const double>(values.data() + (begin * kCols), end - begin, kCols));
    };
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    const std::array<std::int64_t, 4> cuts{0, 0, 20, kRows};
    const FeatureMatrix part = rank == 0 ? FeatureMatrix() : rows(cuts[rank], cuts[rank + 1]);
    LatentDirichletAllocationOptions options;
    options.max_iter = 40;
    options.topic_word_prior = 0.1;
    RunContext context;
    context.n_jobs = 2;
    for (const std::int64_t n_topics : {3, 140}) {
      options.n_components = n_topics;
      const LatentDirichletAllocation found = mpi::fit_lda(comm, part, options, context);
      for (std::int64_t word = 0; word < kCols; ++word) {
        double count = 0;
        for (std::int64_t row = 0; row < kRows; ++row) count += values[(row * kCols) + word];
        for (std::int64_t topic = 0; topic < n_topics; ++topic) count -= found.components()(topic, word) - 0.1;
        CHECK_NEAR(count, 0, 1e-9);
      }
      CHECK_NEAR(found.history().back().loss / fit_lda(rows(0, kRows), options).history().back().loss, 1, 0.25);
    }

    options.n_components = 1 + rank;
    CHECK_THROWS(std::invalid_argument, "n_components", mpi::fit_lda(comm, part, options));
  });
}

}  // namespace
}  // namespace parlearn::test
