#include <array>
#include <cmath>
#include <vector>

#include "job.hpp"
#include "parlearn/mpi_pca.hpp"

namespace parlearn::test {
namespace {

TEST(pca_ranks_find_the_components_of_one_process) {
  on_comm(3, [](MPI_Comm comm) {
    constexpr std::int64_t kRows = 80;
    constexpr std::int64_t kCols = 6;
    std::vector<double> values(kRows * kCols);
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = 1e4 + std::sin(static_cast<double>(at * at));
    const auto rows = [&](std::int64_t begin, std::int64_t end) {
      return FeatureMatrix(MatrixView<const double>(values.data() + (begin * kCols), end - begin, kCols));
    };
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    const std::array<std::int64_t, 4> cuts{0, 0, 1, kRows};
    const FeatureMatrix part = rank == 0 ? FeatureMatrix() : rows(cuts[rank], cuts[rank + 1]);
    PCAOptions options;
    options.n_components = 3;
    const PCA found = mpi::fit_pca(comm, part, options);
    const PCA expected = fit_pca(rows(0, kRows), options);
    CHECK(found.n_samples() == kRows);
    CHECK_NEAR(found.noise_variance(), expected.noise_variance(), 1e-9);
    for (std::int64_t col = 0; col < kCols; ++col) {
      CHECK_NEAR(found.mean()[col], expected.mean()[col], 1e-9);
      for (int row = 0; row < 3; ++row) CHECK_NEAR(found.components()(row, col), expected.components()(row, col), 1e-9);
    }

    options.n_components = 1 + rank;
    CHECK_THROWS(std::invalid_argument, "n_components", mpi::fit_pca(comm, part, options));
  });
}

}  // namespace
}  // namespace parlearn::test
