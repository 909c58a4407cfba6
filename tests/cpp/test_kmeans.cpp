#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "cluster/bounds.hpp"
#include "cluster/cluster_sums.hpp"
#include "cluster/quantized_centers.hpp"
#include "codecs/kmeans_codec.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/kmeans.hpp"
#include "parlearn/mini_batch_kmeans.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using detail::CenterMetric;
using detail::Centers;
using detail::Points;
using detail::Random;
using detail::Run;
using Labels = std::vector<std::int32_t>;
using Draw = std::function<double(Random&, std::int64_t row, std::int64_t col)>;

struct PointTable {
  PointTable(std::int64_t n_rows, std::int64_t n_cols, const Draw& draw) : rows(n_rows), cols(n_cols) {
    Random random(1, detail::Stream::kSynthetic);
    for (std::int64_t at = 0; at < rows * cols; ++at) values.push_back(draw(random, at / cols, at % cols));
  }
  [[nodiscard]] MatrixView<const double> view() const { return {values.data(), rows, cols}; }
  [[nodiscard]] MatrixView<const double> head(std::int64_t count) const { return {values.data(), count, cols}; }

  std::int64_t rows;
  std::int64_t cols;
  std::vector<double> values;
};

double blob(Random& random, std::int64_t row, std::int64_t col) {
  return random.normal() + (2 * std::sin(static_cast<double>((row % 23) * (col + 1))));
}

const std::vector<Draw>& hard_draws() {
  static const std::vector<Draw> draws{
      blob,
      [](Random& random, auto row, auto col) { return 1.7e9 + blob(random, row, col); },
      [](Random& random, auto row, auto col) { return (row % 2 == 0 ? 1e7 : 0) + blob(random, row, col); },
      [](Random& random, auto row, auto col) { return (row % 97 == 5 ? 1e29 : 1e-9) * blob(random, row, col); },
      [](Random& random, auto row, auto col) { return (row % 97 == 96 ? 1e29 : 1e-9) * blob(random, row, col); },
      [](Random& random, auto row, auto col) { return 1e-60 * blob(random, row, col); },
      [](Random& random, auto, auto) { return static_cast<double>(random.below(2)); }};
  return draws;
}

double plain_cost(const std::string& metric, const double* row, const double* center, std::int64_t cols) {
  double cost = 0;
  double length = 0;
  for (std::int64_t col = 0; col < cols; ++col) length += row[col] * row[col];
  for (std::int64_t col = 0; col < cols; ++col) {
    const double x = row[col];
    const double c = center[col];
    if (metric == "euclidean") cost += (x - c) * (x - c);
    if (metric == "cosine") cost += (1.0 / static_cast<double>(cols)) - (x * c / std::sqrt(length));
    if (metric == "manhattan") cost += std::abs(x - c);
    if (metric == "kl") cost += (x * std::log(x / c)) - x + c;
    if (metric == "itakura_saito") cost += (x / c) - std::log(x / c) - 1;
  }
  return cost;
}

// A label may differ from the plain one only where the costs differ by rounding; exact ties go to the first.
void check_labels(const PointTable& table, const Centers& centers, const Labels& labels, bool ties_are_exact) {
  for (std::int64_t row = 0; row < table.rows; ++row) {
    const auto cost = [&](auto slot) {
      const auto square = [](double x, double c) { return (x - c) * (x - c); };
      return std::inner_product(table.view().row(row), table.view().row(row + 1), centers.row(slot), 0.0, std::plus<>(),
                                square);
    };
    CHECK(centers.active[labels[row]] != 0);
    const double own = cost(labels[row]);
    for (const std::int32_t slot : centers.active_slots()) {
      CHECK(ties_are_exact && slot < labels[row] ? cost(slot) > own : cost(slot) >= own * (1 - 1e-14));
    }
  }
}

// Most centres creep, a few jump, and some slots open or close.
void disturb(Centers& centers, const PointTable& table, bool creeps, Random& random) {
  for (std::int64_t slot = 0; slot < centers.slots(); ++slot) {
    const double* target = table.view().row(random.below(90));
    const double pull = random.below(20) == 0 ? 1 : (creeps ? 0.02 * random.uniform() : 0);
    for (std::int64_t col = 0; col < table.cols; ++col)
      centers.row(slot)[col] += pull * (target[col] - centers.row(slot)[col]);
    if (slot > 0 && random.below(25) == 0) centers.active[slot] ^= 1U;
  }
}

TEST(kmeans_bounds_keep_the_nearest_centers) {
  struct Shape {
    std::int64_t cols;
    std::int64_t slots;
    std::int64_t groups;  // 0 for Hamerly's one bound
  };
  const RunContext context;
  Run run(context);
  for (const Shape& shape : {Shape{1, 5, 0},
                             {3, 130, 0},
                             {17, 80, 0},
                             {5, 1, 0},
                             {19, 37, 48},
                             {4, 90, 16},
                             {50, 33, 16},
                             {49, 75, 16},
                             {261, 80, 96},
                             {6, 300, 16},
                             {64, 320, 32}}) {
    for (const Draw& draw : hard_draws()) {
      const bool is_whole = &draw == &hard_draws().back();
      const PointTable table(333, shape.cols, draw);
      const Points points(table.view(), CenterMetric::kEuclidean, {}, run);
      Centers centers(table.head(shape.slots));
      const auto bounds =
          shape.groups == 0 ? make_hamerly_bounds(points, run) : make_group_bounds(points, centers, shape.groups, run);
      Labels labels(table.rows);
      Random random(2, detail::Stream::kSynthetic);
      for (int step = 0; step < 8; ++step) {
        bounds->assign(centers, labels.data());
        check_labels(table, centers, labels, is_whole);
        disturb(centers, table, !is_whole, random);
        labels[step] = 0;
        bounds->invalidate(step);
      }
    }
  }
}

// Only AVX2 has the scan, and it takes many rows.
TEST(kmeans_rounded_scan_bounds_the_true_distances) {
  const RunContext context;
  Run run(context);
  for (const std::int64_t cols : {9, 16, 47}) {
    for (const Draw& draw : hard_draws()) {
      const PointTable table(640, cols, draw);
      const Points points(table.view(), CenterMetric::kEuclidean, {}, run);
      const Centers centers(table.head(1 + (1024 / cols)));
      detail::CenterScan scan(points, run);
      detail::CenterList list{centers.active_slots(), {}, {}};
      scan.prepare(centers, list);
      detail::QuantizedCenters rounded;
      if (!rounded.set(list, cols, scan.frame())) continue;
      const kernels::NearestTwo& found = scan.scratch(0).nearest;
      scan.bound({nullptr, 50, kernels::kBlockRows}, rounded.view(), scan.scratch(0));
      for (std::int64_t at = 0; at < kernels::kBlockRows; ++at) {
        for (const std::int32_t slot : list.slots) {
          const double square = detail::squared_distance(table.view().row(50 + at), centers.row(slot), cols);
          const double distance = scan.frame().scale() * std::sqrt(square);
          CHECK(distance >= (slot == found.place[at] ? found.any[at] : found.others[at]));
          CHECK(slot != found.place[at] || found.upper[at] >= found.others[at] || distance <= found.upper[at]);
        }
      }
      Labels labels(table.rows);
      make_hamerly_bounds(points, run)->assign(centers, labels.data());
      check_labels(table, centers, labels, &draw == &hard_draws().back());
    }
  }
}

// Equal magnitudes fill the 16-bit sums, and a spike the bytes. The baseline has no screen, and tests its tile.
TEST(kmeans_screen_keeps_every_center_within_reach) {
  const RunContext context;
  Run run(context);
  std::vector<Draw> draws = hard_draws();
  draws.emplace_back([](Random& random, auto row, auto) { return (row % 3) - 1 + (1e-3 * random.normal()); });
  draws.emplace_back(
      [](Random& random, auto row, auto col) { return (col / 2 == row % 24 ? 99 : 0) + random.normal(); });
  for (const std::int64_t cols : {48, 128, 131, 300}) {
    for (const Draw& draw : draws) {
      const PointTable table(220, cols, draw);
      const Points points(table.view(), CenterMetric::kEuclidean, {}, run);
      const Centers centers(table.head(95));
      detail::CenterScan scan(points, run);
      detail::CenterList list{centers.active_slots(), {}, {}};
      scan.prepare(centers, list);
      scan.quantize(list);
      const auto square = [&](std::int64_t at, std::int64_t slot) {
        return plain_cost("euclidean", table.view().row(150 + at), centers.row(slot), cols);
      };
      std::vector<double> costs(61);
      for (std::int64_t at = 0; at < 61; ++at) {
        std::vector<double> squares(95);
        for (std::int64_t slot = 0; slot < 95; ++slot) squares[slot] = square(at, slot);
        std::sort(squares.begin(), squares.end());
        costs[at] = squares[at % 4] * (1 + 1e-12);
      }
      scan.mark_nearer({nullptr, 150, 61}, list, costs.data(), scan.scratch(0));
      for (std::int64_t slot = 0; slot < 95; ++slot) {
        const std::uint64_t marks = scan.scratch(0).masks[slot];
        CHECK(marks >> 61U == 0);
        for (std::int64_t at = 0; at < 61; ++at) CHECK(square(at, slot) >= costs[at] || ((marks >> at) & 1U) != 0);
      }
      check_labels(table, centers, detail::nearest_centers(table.view(), centers.view(), "euclidean", run), false);
    }
  }
}

TEST(kmeans_sums_survive_an_outlier_passing_through) {
  const RunContext context;
  Run run(context);
  const PointTable table(50, 9, [](Random& random, auto row, auto) { return row == 7 ? 1e25 : 1e6 + random.normal(); });
  const Points points(table.view(), CenterMetric::kEuclidean, {}, run);
  detail::ClusterSums sums(points, 2, run);
  Labels labels(50);
  sums.update(labels);
  labels[7] = 1;
  sums.update(labels);
  std::vector<double> mean(9);
  sums.mean(0, mean.data());
  double total = 0;
  double error = 0;
  for (std::int64_t row = 0; row < 50; ++row) {
    total += row == 7 ? 0 : table.view()(row, 8);
    error += row == 7 ? 0 : plain_cost("euclidean", table.view().row(row), mean.data(), 9);
  }
  CHECK_NEAR(mean[8], total / 49, 1e-8);
  CHECK_NEAR(sums.error(0, mean.data()), error, 1e-7);
}

TEST(kmeans_costs_match_their_formulas_dense_and_sparse) {
  const PointTable table(203, 21,
                         [](Random& random, auto row, auto col) { return std::exp(blob(random, row, col) / 3); });
  std::vector<std::int32_t> offsets(table.rows + 1);
  std::vector<std::int32_t> indices(table.values.size());
  for (std::int32_t row = 0; row <= table.rows; ++row) offsets[row] = row * 21;
  for (std::int32_t at = 0; at < table.rows * 21; ++at) indices[at] = at % 21;
  const SparseView sparse{table.rows, table.cols, offsets, indices, table.values};
  for (const char* metric : {"euclidean", "cosine", "manhattan", "kl", "itakura_saito"}) {
    KMeansOptions options;
    options.n_clusters = 43;
    options.metric = metric;
    options.tol = 0;
    const KMeans model = fit_kmeans(table.view(), options, {}, {{}, table.head(43)});
    CHECK_NEAR(fit_kmeans(sparse, options, {}, {{}, table.head(43)}).inertia(), model.inertia(), 1e-9);
    for (const FeatureMatrix& rows : {FeatureMatrix(table.view()), FeatureMatrix(sparse)}) {
      std::vector<double> out(table.rows * 43);
      model.transform(rows, MatrixView<double>(out.data(), table.rows, 43));
      double inertia = 0;
      for (std::int64_t at = 0; at < table.rows * 43; ++at) {
        const double cost = plain_cost(metric, table.view().row(at / 43), model.cluster_centers().row(at % 43), 21);
        CHECK_NEAR(options.metric == "euclidean" ? out[at] * out[at] : out[at], cost, 1e-11);
        if (model.labels()[at / 43] == at % 43) inertia += cost;
      }
      CHECK_NEAR(model.inertia(), inertia, 1e-9);
      CHECK_NEAR(model.score(rows), -inertia, 1e-9);
    }
  }
}

bool same_centers(const CenterModel& left, const CenterModel& right) {
  const MatrixView<const double> centers = left.cluster_centers();
  return std::equal(centers.data(), centers.row(centers.rows()), right.cluster_centers().data());
}

TEST(kmeans_reads_strided_floats_as_it_does_doubles) {
  const PointTable table(
      900, 35, [](Random& random, auto row, auto col) { return static_cast<float>(1e4 + blob(random, row, col)); });
  const std::vector<float> floats(table.values.begin(), table.values.end());
  KMeansOptions options;
  options.n_clusters = 12;
  const ClusterExtras start{{}, {table.values.data(), 12, 33, 35}};
  CHECK(same_centers(fit_kmeans(MatrixView<const float>(floats.data(), 900, 33, 35), options, {}, start),
                     fit_kmeans(MatrixView<const double>(table.values.data(), 900, 33, 35), options, {}, start)));
}

TEST(kmeans_models_come_back_from_files_and_go_on_learning) {
  const PointTable table(300, 4, blob);
  const auto path = std::filesystem::temp_directory_path() / ("parlearn_kmeans_" + std::to_string(getpid()));
  const KMeans model = fit_kmeans(table.view());
  save(model, path);
  CHECK(same_centers(load<KMeans>(path), model));
  const Labels labels = load<KMeans>(path).predict(table.view());
  CHECK(std::equal(labels.begin(), labels.end(), model.labels().begin()));
  CHECK_THROWS(ModelFileError, "kind", load<MiniBatchKMeans>(path));
  detail::Codec<KMeans>::encode(model, {{"python.scaling", "{}"}}).save(path);
  CHECK_THROWS(ModelFileError, "scaling of its columns", load<KMeans>(path));

  const MiniBatchKMeans stream = start_mini_batch_kmeans(table.head(3));
  save(stream, path);
  CHECK(same_centers(load<MiniBatchKMeans>(path).partial_fit(table.view()), stream.partial_fit(table.view())));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace parlearn::test
