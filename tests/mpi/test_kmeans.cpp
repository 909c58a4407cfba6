#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "cluster/kmeans_fit.hpp"
#include "job.hpp"
#include "parlearn/mpi_kmeans.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using detail::Clustering;
using detail::Random;
using detail::Run;

enum class Storage : std::uint8_t { kDouble, kFloat, kSparse };

// Rows that every rank can make, in each storage.
struct PointRows {
  PointRows(std::vector<double> given, std::int64_t n_cols)
      : cols(n_cols), values(std::move(given)), count(values.size() / cols), floats(values.begin(), values.end()) {
    for (std::int64_t at = 0; at < count * cols; ++at) indices.push_back(at % cols);
    for (std::int64_t row = 0; row <= count; ++row) offsets.push_back(row * cols);
  }

  [[nodiscard]] FeatureMatrix range(std::int64_t begin, std::int64_t end, Storage storage = Storage::kDouble) const {
    if (begin == end) return {};
    const std::int64_t size = end - begin;
    if (storage == Storage::kDouble) return MatrixView<const double>(&values[begin * cols], size, cols);
    if (storage == Storage::kFloat) return MatrixView<const float>(&floats[begin * cols], size, cols);
    return SparseView{size, cols, {offsets.data(), size + 1}, indices, {&values[begin * cols], size * cols}};
  }

  // Of several ranks, the first has no rows; of three or more, the second has two.
  [[nodiscard]] std::int64_t cut(int rank, int size) const {
    if (rank == size) return count;
    return rank < 2 ? 0 : 2 + ((count - 2) * (rank - 2) / (size - 2));
  }

  std::int64_t cols;
  std::vector<double> values;
  std::int64_t count;
  std::vector<float> floats;
  std::vector<std::int64_t> indices;
  std::vector<std::int64_t> offsets;
};

// Sorted by blob, so that ranks see different ones. Blobs are on a grid in the first two columns.
PointRows blobs(std::int64_t count, std::int64_t cols, std::int64_t n_blobs, double spacing, double offset) {
  Random random(3, detail::Stream::kSynthetic);
  std::vector<double> values(count * cols);
  for (std::int64_t at = 0; at < count * cols; ++at) {
    const std::int64_t blob = at / cols * n_blobs / count;
    const std::int64_t place = at % cols == 0 ? blob % 4 : blob / 4;
    values[at] = offset + (at % cols < 2 ? spacing * static_cast<double>(place) : 0) + random.normal();
  }
  return {values, cols};
}

struct Problem {
  const PointRows& rows;
  KMeansOptions options;
  Storage storage = Storage::kDouble;
  std::vector<double> centers{};
  std::vector<double> weights{};

  [[nodiscard]] Clustering fit(Run& run) const {
    const std::int64_t begin = rows.cut(run.ranks().rank(), run.ranks().size());
    const std::int64_t end = rows.cut(run.ranks().rank() + 1, run.ranks().size());
    ClusterExtras extras;
    if (!centers.empty()) extras.centers = {centers.data(), options.n_clusters, rows.cols};
    if (!weights.empty()) extras.sample_weight = {weights.data() + begin, end - begin};
    Clustering found = detail::cluster_rows(rows.range(begin, end, storage), options, extras, run);
    CHECK(static_cast<std::int64_t>(found.labels.size()) == end - begin);
    found.labels = run.ranks().allgatherv<std::int32_t>(found.labels);
    std::vector<double> first = found.centers;
    run.ranks().broadcast(first.data(), first.size());
    CHECK(first == found.centers);
    CHECK(run.ranks().allgather(found.inertia)[0] == found.inertia);
    return found;
  }

  void check_equals_one_process(Run& run, double tolerance) const {
    const Clustering expected = run.ranks().local_scope([&] { return fit(run); });
    const Clustering found = fit(run);
    CHECK(found.labels == expected.labels);
    CHECK(found.n_iter == expected.n_iter);
    CHECK_NEAR(found.inertia, expected.inertia, 1e-8 * expected.inertia);
    for (std::size_t at = 0; at < found.centers.size(); ++at) {
      CHECK_NEAR(found.centers[at], expected.centers[at], tolerance);
    }
  }
};

KMeansOptions with_clusters(std::int64_t n_clusters, const char* metric = "euclidean") {
  KMeansOptions options;
  options.n_clusters = n_clusters;
  options.metric = metric;
  return options;
}

std::vector<double> spaced_rows(const PointRows& rows, std::int64_t count) {
  std::vector<double> centers;
  for (std::int64_t at = 0; at < count; ++at) {
    const double* row = &rows.values[at * rows.count / count * rows.cols];
    centers.insert(centers.end(), row, row + rows.cols);
  }
  return centers;
}

TEST(kmeans_from_given_centers_equals_one_process) {
  const PointRows near = blobs(600, 3, 8, 4, 10);
  const PointRows far = blobs(600, 3, 8, 4, 1.7e9);
  const PointRows wide = blobs(300, 300, 8, 12, 0);
  on_every_size(2, [&](Run& run) {
    Problem{near, with_clusters(8), Storage::kFloat, spaced_rows(near, 8)}.check_equals_one_process(run, 1e-11);
    Problem{wide, with_clusters(8), Storage::kFloat, spaced_rows(wide, 8)}.check_equals_one_process(run, 1e-11);
    Problem resting{far, with_clusters(8), Storage::kDouble, spaced_rows(far, 8)};
    resting.options.tol = 0;
    resting.check_equals_one_process(run, 1e-6);
  });
}

TEST(kmeans_on_ranks_takes_every_mean_and_fills_empty_clusters) {
  const PointRows rows = blobs(200, 3, 4, 6, 10);
  std::vector<double> centers = spaced_rows(rows, 5);
  std::copy_n(centers.begin(), 3, centers.end() - 3);
  std::vector<double> weights(rows.count);
  for (std::int64_t row = 0; row < rows.count; ++row) weights[row] = row < 2 ? 0 : static_cast<double>(row % 4);
  on_ranks(4, 1, [&](Run& run) {
    for (const char* metric : {"euclidean", "cosine", "kl", "itakura_saito"}) {
      for (const Storage storage : {Storage::kDouble, Storage::kSparse}) {
        Problem{rows, with_clusters(5, metric), storage, centers, weights}.check_equals_one_process(run, 1e-11);
      }
    }
  });
}

void check_finds_blobs(const Clustering& found, std::int64_t n_blobs) {
  const auto count = static_cast<std::int64_t>(found.labels.size());
  std::set<std::pair<std::int64_t, std::int32_t>> pairs;
  for (std::int64_t row = 0; row < count; ++row) pairs.emplace(row * n_blobs / count, found.labels[row]);
  CHECK(static_cast<std::int64_t>(pairs.size()) == n_blobs);
  CHECK(static_cast<std::int64_t>(std::set(found.labels.begin(), found.labels.end()).size()) == n_blobs);
}

TEST(kmeans_parallel_seeding_finds_planted_clusters) {
  const PointRows few = blobs(1200, 2, 12, 200, 1e6);
  const PointRows sampled = blobs(36000, 2, 12, 200, 0);
  on_ranks(5, 1, [&](Run& run) {
    for (const Storage storage : {Storage::kDouble, Storage::kFloat, Storage::kSparse}) {
      Problem problem{storage == Storage::kDouble ? few : sampled, with_clusters(12), storage};
      problem.options.refine = false;
      check_finds_blobs(problem.fit(run), 12);
    }
  });
}

TEST(kmeans_refinement_on_ranks_mends_a_poor_start_with_any_threads) {
  const PointRows rows = blobs(36000, 2, 12, 30, 0);
  Problem problem{rows, with_clusters(12), Storage::kFloat};
  problem.options.init = "random_partition";
  problem.options.n_init = 2;
  std::vector<double> centers;
  on_ranks(4, 1, [&](Run& run) {
    const Clustering found = problem.fit(run);
    check_finds_blobs(found, 12);
    centers = found.centers;
  });
  on_ranks(4, 3, [&](Run& run) { CHECK(problem.fit(run).centers == centers); });
}

TEST(kmeans_takes_more_ranks_than_rows_and_repeated_rows) {
  const PointRows three({1, 5, 9}, 1);
  std::vector<double> values(300);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = 0.1 * static_cast<double>(1 + (row % 3));
  const PointRows repeats(values, 1);
  on_ranks(5, 1, [&](Run& run) {
    for (const char* init : {"k-means++", "random"}) {
      KMeansOptions options = with_clusters(3);
      options.init = init;
      options.n_init = 1;
      Clustering found = Problem{three, options}.fit(run);
      std::sort(found.centers.begin(), found.centers.end());
      CHECK(found.centers == three.values);

      options.n_clusters = 5;
      found = Problem{repeats, options}.fit(run);
      CHECK(found.inertia == 0);
      for (std::size_t row = 0; row < values.size(); ++row) CHECK(found.labels[row] == found.labels[row % 3]);
    }
  });
}

TEST(kmeans_refuses_on_all_ranks_and_then_fits_and_saves) {
  const PointRows rows = blobs(40, 2, 2, 30, 0);
  const PointRows spoilt({1, 2, NAN, 4}, 2);
  on_comm(3, [&](MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    const FeatureMatrix part = rows.range(10 * rank, 10 * (rank + 1));
    const KMeansOptions two = with_clusters(2);
    const auto refuses = [&](const char* cause, const FeatureMatrix& points, const KMeansOptions& options,
                             const ClusterExtras& extras = {}) {
      CHECK_THROWS(std::invalid_argument, cause, mpi::fit_kmeans(comm, points, options, {}, extras));
    };
    refuses("X on rank 1 has NaN in row 1", rank == 1 ? spoilt.range(0, 2) : part, two);
    refuses("2 dense float32 columns on rank 2", rank == 2 ? rows.range(0, 5, Storage::kFloat) : part, two);
    refuses("n_clusters must be the same on every rank", part, with_clusters(2 + rank));
    refuses("centers on rank", part, two, {{}, {&rows.values[rank], 2, 2}});
    refuses("n_samples=30 should be >= n_clusters=31", part, with_clusters(31));
    refuses("no rows on any rank", {}, two);
    refuses("'manhattan' cannot run on several ranks", part, with_clusters(2, "manhattan"));

    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, comm);
    const auto path = std::filesystem::temp_directory_path() / ("parlearn-ranks-" + std::to_string(owner));
    const KMeans model = mpi::fit_kmeans(comm, part, two);
    mpi::save(comm, model, path);
    const KMeans loaded = load<KMeans>(path);
    MPI_Barrier(comm);
    if (rank == 0) std::filesystem::remove(path);
    CHECK(loaded.labels().empty() && loaded.inertia() == model.inertia());
    CHECK(loaded.predict(part) == std::vector(model.labels().begin(), model.labels().end()));
  });
}

}  // namespace
}  // namespace parlearn::test
