#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "check.hpp"
#include "codecs/neighbors_codec.hpp"
#include "neighbors/basis.hpp"
#include "neighbors/partition.hpp"
#include "neighbors/searcher.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/neighbors.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {
namespace neighbors {

using detail::Random;
using detail::Stream;

struct Table {
  Table(std::int64_t n_rows, std::int64_t n_cols, std::uint64_t seed)
      : rows(n_rows), cols(n_cols), values(rows * cols) {
    Random random(seed, Stream::kSynthetic);
    // Later columns are smaller, and more often zero.
    for (std::int64_t at = 0; at < rows * cols; ++at) {
      const auto rank = static_cast<double>(1 + (at % cols));
      values[at] = random.uniform() * rank < 3 ? random.normal() / rank : 0;
    }
  }

  [[nodiscard]] MatrixView<const double> dense() const { return {values.data(), rows, cols}; }

  FeatureMatrix sparse() {
    offsets.resize(rows + 1);
    indices.resize(values.size());
    for (std::int64_t row = 0; row <= rows; ++row) offsets[row] = row * cols;
    for (std::int64_t at = 0; at < rows * cols; ++at) indices[at] = at % cols;
    return SparseView{rows, cols, offsets, indices, values};
  }

  std::int64_t rows;
  std::int64_t cols;
  std::vector<double> values;
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> indices;
};

double plain_distance(const double* a, const double* b, std::int64_t cols, const std::string& metric) {
  if (metric == "cosine") {
    const double lengths = std::sqrt(std::inner_product(a, a + cols, a, 0.0) * std::inner_product(b, b + cols, b, 0.0));
    return lengths > 0 ? 1 - (std::inner_product(a, a + cols, b, 0.0) / lengths) : 1;
  }
  double sum = 0;
  for (std::int64_t col = 0; col < cols; ++col) {
    const double gap = std::abs(a[col] - b[col]);
    sum += metric == "manhattan" ? gap : gap * gap;
  }
  return metric == "manhattan" ? sum : std::sqrt(sum);
}

std::vector<double> plain_distances(const double* query, const Table& points, const std::string& metric) {
  std::vector<double> distances(points.rows);
  for (std::int64_t row = 0; row < points.rows; ++row) {
    distances[row] = plain_distance(query, points.dense().row(row), points.cols, metric);
  }
  return distances;
}

void check_nearest(const Neighbors& found, const Table& queries, const Table& points, const std::string& metric) {
  for (std::int64_t query = 0; query < queries.rows; ++query) {
    const std::vector<double> distances = plain_distances(queries.dense().row(query), points, metric);
    std::vector<double> least(found.n_neighbors);
    std::partial_sort_copy(distances.begin(), distances.end(), least.begin(), least.end());
    for (std::int64_t rank = 0, at = query * found.n_neighbors; rank < found.n_neighbors; ++rank, ++at) {
      CHECK_NEAR(found.distances[at], least[rank], 1e-12);
      CHECK_NEAR(distances[found.indices[at]], least[rank], 1e-12);
      CHECK(rank == 0 || std::pair(found.distances[at - 1], found.indices[at - 1]) <
                             std::pair(found.distances[at], found.indices[at]));
    }
  }
}

NearestNeighborsOptions options_for(const char* metric, const char* algorithm = "auto") {
  NearestNeighborsOptions options;
  options.metric = metric;
  options.algorithm = algorithm;
  return options;
}

std::string bytes_of(const detail::ContainerWriter& file) {
  std::string bytes;
  file.write([&](std::string_view part) { bytes += part; });
  return bytes;
}

template <class Model>
Model decoded(const std::string& bytes) {
  return detail::Codec<Model>::decode(detail::ContainerReader(detail::open_bytes(bytes)));
}

template <class Model>
Model reloaded(const Model& model) {
  return decoded<Model>(bytes_of(detail::Codec<Model>::encode(model, {})));
}

TEST(neighbors_of_every_solver_match_a_plain_search) {
  for (const std::int64_t cols : {1, 5, 17, 70}) {
    Table points(2100, cols, 1);
    const Table queries(25, cols, 2);
    for (const char* metric : {"euclidean", "manhattan", "cosine"}) {
      for (const NearestNeighbors& model : {fit_nearest_neighbors(points.dense(), options_for(metric, "kd_tree")),
                                            fit_nearest_neighbors(points.dense(), options_for(metric, "brute")),
                                            fit_nearest_neighbors(points.sparse(), options_for(metric))}) {
        for (const std::int64_t k : {3, 90})
          check_nearest(model.kneighbors(queries.dense(), k), queries, points, metric);
      }
    }
  }
}

TEST(neighbors_within_a_radius_match_a_plain_count) {
  Table points(600, 6, 3);
  for (const NearestNeighbors& model : {fit_nearest_neighbors(points.dense()), fit_nearest_neighbors(points.sparse()),
                                        fit_nearest_neighbors(points.dense(), options_for("l2", "brute"))}) {
    const RadiusNeighbors found = model.radius_neighbors_of_points(0.7);
    for (std::int64_t row = 0; row < points.rows; ++row) {
      const std::vector<double> distances = plain_distances(points.dense().row(row), points, "euclidean");
      const auto inside = std::count_if(distances.begin(), distances.end(), [](double gap) { return gap <= 0.7; });
      CHECK(found.offsets[row + 1] - found.offsets[row] == inside - 1);
    }
  }
}

// The spacing of the rings is far below float32's, so only the bounds' margins can save the true neighbours.
TEST(neighbors_closer_than_float32_can_tell_are_ranked_exactly) {
  Table points(1500, 40, 4);
  Table center(1, 40, 5);
  Random random(6, Stream::kSynthetic);
  for (std::int64_t row = 0; row < points.rows; ++row) {
    double* point = &points.values[row * 40];
    std::fill(point, point + 40, 0);
    std::generate_n(point, 8, [&] { return random.normal(); });
    const double scale = (1 + (1e-8 * random.uniform())) / std::sqrt(std::inner_product(point, point + 8, point, 0.0));
    for (std::int64_t col = 0; col < 40; ++col) point[col] = center.values[col] + (scale * point[col]);
  }
  const RunContext context;
  detail::Run run(context);
  const detail::StoredPoints stored = detail::store_points(points.dense(), detail::NeighborMetric::kEuclidean, run);
  for (const bool projects : {false, true}) {
    Neighbors found{1, 5, {}, {}};
    detail::Request request;
    request.queries = center.dense();
    request.k = 5;
    request.deliver = [&](std::int64_t /*query*/, Span<const detail::Match> matches) {
      for (const auto& [key, row] : matches) {
        found.indices.push_back(row);
        found.distances.push_back(std::sqrt(key));
      }
    };
    detail::make_block_search(stored, projects ? detail::principal_directions(stored, 16, run) : detail::Matrix(), run)
        ->search(request, run);
    check_nearest(found, center, points, "euclidean");
  }
}

TEST(neighbors_are_projected_only_where_few_directions_matter) {
  const RunContext context;
  detail::Run run(context);
  const auto directions = [&](const Table& table) {
    return detail::choose_projection(detail::store_points(table.dense(), detail::NeighborMetric::kEuclidean, run), run);
  };
  Table points(4096, 96, 7);
  const detail::Matrix basis = directions(points);
  CHECK(basis.cols() > 0);
  for (std::int64_t pair = 0; pair < basis.cols() * basis.cols(); ++pair) {
    const std::int64_t a = pair / basis.cols();
    const std::int64_t b = pair % basis.cols();
    double dot = 0;
    for (std::int64_t row = 0; row < basis.rows(); ++row) dot += double{basis.row(row)[a]} * basis.row(row)[b];
    CHECK_NEAR(dot, a == b ? 1 : 0, 0x1p-23);
  }
  Random random(8, Stream::kSynthetic);
  for (double& value : points.values) value = random.uniform();
  CHECK(directions(points).cols() == 0);
}

TEST(neighbors_directions_are_orthonormal_on_data_of_any_rank) {
  const RunContext context;
  detail::Run run(context);
  for (const std::int64_t rank : {1, 20, 70}) {
    Table points(300, 70, 7);
    Random random(8, Stream::kSynthetic);
    for (std::size_t at = 0; at < points.values.size(); ++at) {
      const auto col = static_cast<std::int64_t>(at % 70);
      points.values[at] =
          col < rank ? random.normal() * std::exp(-0.2 * static_cast<double>(col)) : points.values[at - rank];
    }
    const detail::Matrix basis = detail::principal_directions(
        detail::store_points(points.dense(), detail::NeighborMetric::kEuclidean, run), 48, run);
    for (std::int64_t a = 0; a < basis.cols(); ++a) {
      for (std::int64_t b = 0; b <= a; ++b) {
        double dot = 0;
        for (std::int64_t row = 0; row < basis.rows(); ++row) dot += double{basis.row(row)[a]} * basis.row(row)[b];
        CHECK_NEAR(dot, a == b ? 1 : 0, 0x1p-23);
      }
    }
  }
}

TEST(neighbors_partitions_select_and_sort) {
  for (const std::int32_t size : {1, 5, 9, 1000}) {
    std::vector<std::int32_t> items = Random(9, Stream::kSynthetic).permutation(size);
    detail::select_nth(items.data(), &items[size / 3], items.data() + size);
    CHECK(items[size / 3] == size / 3 && *std::max_element(items.data(), &items[size / 3] + 1) == size / 3);
    detail::sort_distinct(items.data(), items.data() + size);
    for (std::int32_t at = 0; at < size; ++at) CHECK(items[at] == at);
  }
}

TEST(neighbors_vote_and_average_also_once_reloaded) {
  const std::vector<float> places{0, 1, 3, 10};
  const std::vector<float> asked{2, 3, 0.25};
  const MatrixView<const float> points(places.data(), 4, 1);
  const MatrixView<const float> queries(asked.data(), 3, 1);

  const std::vector<std::int64_t> labels{40, 7, 40, -2};
  KNeighborsClassifierOptions voting;
  voting.n_neighbors = 2;
  const auto classifier = reloaded(fit_kneighbors_classifier(points, {labels.data(), 4, 1}, voting));
  CHECK(classifier.classes().size() == 3 && classifier.classes()[0] == -2);
  CHECK(classifier.predict(queries) == std::vector<std::int64_t>{7, 7, 7});
  CHECK(classifier.predict_proba(queries)[0] == std::vector<double>{0, 0.5, 0.5, 0, 0.5, 0.5, 0, 0.5, 0.5});

  const std::vector<double> targets{8, 0, 4, 1, 2, 2, 100, 3};
  KNeighborsRegressorOptions averaging;
  averaging.n_neighbors = 2;
  averaging.weights = "distance";
  const auto regressor = reloaded(fit_kneighbors_regressor(points, {targets.data(), 4, 2}, averaging));
  const std::vector<double> expected{3, 1.5, 2, 2, 7, 0.25};
  const std::vector<double> means = regressor.predict(queries);
  for (std::size_t at = 0; at < expected.size(); ++at) CHECK_NEAR(means.at(at), expected[at], 1e-14);

  const std::vector<double> weight{1};
  CHECK_THROWS(std::invalid_argument, "not a row", regressor.predict(Neighbors{1, 1, {4}, {0}}, weight));
  CHECK_THROWS(std::invalid_argument, "weights must have", regressor.predict(Neighbors{2, 1, {0, 0}, {0, 0}}, weight));
  CHECK_THROWS(std::invalid_argument, "'dice'", fit_nearest_neighbors(points, options_for("dice")));
}

TEST(neighbors_keep_weighted_powers_and_take_a_radius_for_each_query) {
  const std::vector<double> places{0, 0, 1, 0, 0, 3};
  const MatrixView<const double> points(places.data(), 3, 2);
  KNeighborsTransformerOptions options;
  options.n_neighbors = 1;
  options.metric = "minkowski";
  options.p = 3;
  options.w = {64, 1};
  const auto model = reloaded(fit_kneighbors_transformer(points, options));
  CHECK(model.settings().p == 3 && model.settings().w == options.w);
  const Neighbors links = model.transform(points);
  CHECK(links.indices == std::vector<std::int64_t>{0, 2, 1, 0, 2, 0});
  CHECK_NEAR(links.distances.at(3), 4, 1e-14);
  const std::vector<double> radii{3.5, 1, 10};
  CHECK(model.search().radius_neighbors_of_points(radii).indices == std::vector<std::int64_t>{2, 0, 1});

  options.mode = "connectivity";
  CHECK(fit_kneighbors_transformer(points, options).transform(points).distances == std::vector<double>{1, 1, 1});
}

TEST(neighbors_files_with_bad_tensors_are_refused) {
  const auto file_with = [](std::vector<std::int32_t> indices, std::vector<double> values, std::int64_t rows) {
    detail::ContainerWriter file("any");
    file.add_metadata("p.metric", "cosine");
    file.add_scalar<std::uint8_t>("p.tree", 0);
    file.add_scalar("p.rows", rows);
    file.add_scalar<std::int64_t>("p.cols", 3);
    file.add_vector<std::int64_t>("p.offsets", {0, 2});
    file.add_vector("p.indices", std::move(indices));
    file.add_vector("p.float64", std::move(values));
    const std::string bytes = bytes_of(file);
    return detail::read_neighbor_index(detail::ContainerReader(detail::open_bytes(bytes)), "p");
  };
  CHECK(file_with({0, 2}, {1, 2}, 1)->cols() == 3);
  CHECK_THROWS(ModelFileError, "p.indices", file_with({0, 3}, {1, 2}, 1));
  CHECK_THROWS(ModelFileError, "p.indices", file_with({2, 2}, {1, 2}, 1));
  CHECK_THROWS(ModelFileError, "p.float64", file_with({0, 2}, {1, 0}, 1));
  CHECK_THROWS(ModelFileError, "p.float64", file_with({0, 2}, {1, 1e60}, 1));
  CHECK_THROWS(ModelFileError, "p.offsets", file_with({0, 2}, {1, 2}, 2));
}

}  // namespace neighbors
}  // namespace
}  // namespace parlearn::test
