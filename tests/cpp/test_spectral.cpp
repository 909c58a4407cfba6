#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "check.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/spectral.hpp"
#include "support/random.hpp"

namespace parlearn {
namespace {

constexpr double kPi = 3.141592653589793;

// Point i lies near a circle of radius 1 + i mod 3.
std::vector<float> rings(std::int64_t count, std::uint64_t seed) {
  detail::Random random(seed, detail::Stream::kSynthetic);
  std::vector<float> values;
  for (std::int64_t point = 0; point < count; ++point) {
    const double radius = 1 + (point % 3) + (0.04 * random.normal());
    const double angle = 2 * kPi * random.uniform();
    values.push_back(radius * std::cos(angle));
    values.push_back(radius * std::sin(angle));
  }
  return values;
}

// Node i is in group i mod 3. Each edge is stored one way. One in ten leaves the group, and has the weight `across`.
struct Groups {
  Groups(std::int32_t nodes, double across) {
    detail::Random random(1, detail::Stream::kSynthetic);
    for (std::int32_t node = 0; node < nodes; ++node) {
      for (int edge = 0; edge < 10; ++edge) {
        indices.push_back((3 * random.below(nodes / 3)) + ((node + (edge == 0 ? 1 : 0)) % 3));
        values.push_back(edge == 0 ? across : 1);
      }
      offsets.push_back(static_cast<std::int32_t>(indices.size()));
    }
  }
  [[nodiscard]] FeatureMatrix view() const {
    const auto nodes = static_cast<std::int64_t>(offsets.size()) - 1;
    return SparseView{nodes, nodes, offsets, indices, values};
  }

  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
};

bool cycles_through_three(Span<const std::int32_t> labels) {
  return labels[0] != labels[1] && labels[1] != labels[2] && labels[0] != labels[2] &&
         std::equal(labels.begin() + 3, labels.end(), labels.begin());
}

TEST(spectral_embedding_of_a_path_is_a_cosine) {
  constexpr std::int64_t kNodes = 150;
  std::vector<double> path(kNodes * kNodes);
  for (std::int64_t node = 1; node < kNodes; ++node) {
    path[(node * kNodes) + node - 1] = path[((node - 1) * kNodes) + node] = 1;
  }
  SpectralEmbeddingOptions options;
  options.affinity = "precomputed";
  options.laplacian = "unnormalized";
  const SpectralEmbedding model = fit_spectral_embedding(MatrixView(path.data(), kNodes, kNodes), options);
  CHECK(model.converged() && !model.report().symmetrized && model.report().n_connected == 1);
  for (std::int64_t col = 0; col < 2; ++col) {
    const double frequency = kPi * (col + 1) / kNodes;
    const double height = std::copysign(std::sqrt(2.0 / kNodes), model.embedding()(0, col));
    CHECK_NEAR(model.eigenvalues()[col], 2 - (2 * std::cos(frequency)), 1e-12);
    for (std::int64_t node = 0; node < kNodes; ++node) {
      CHECK_NEAR(model.embedding()(node, col), height * std::cos(frequency * (node + 0.5)), 1e-6);
    }
  }
}

TEST(spectral_clustering_labels_new_points_after_loading) {
  const std::vector<float> points = rings(1500, 0);
  const std::vector<float> others = rings(90, 1);
  SpectralClusteringOptions options;
  options.n_clusters.reset();
  options.max_clusters = 6;
  const SpectralClustering fitted =
      fit_spectral_clustering(MatrixView(points.data(), 1500, 2), options, {}, IdMap::range(1500));
  const auto path = std::filesystem::temp_directory_path() / ("parlearn-spectral-" + std::to_string(::getpid()));
  save(fitted, path);
  const auto model = load<SpectralClustering>(path);
  CHECK_THROWS(ModelFileError, "spectral_clustering", load<SpectralEmbedding>(path));
  std::filesystem::remove(path);
  CHECK(model.settings().n_clusters == 3 && model.node_ids()->size() == 1500 && model.n_features() == 2);
  CHECK(cycles_through_three(model.labels()));
  const std::vector<std::int32_t> labels = model.predict(MatrixView(others.data(), 90, 2));
  CHECK(std::equal(labels.begin(), labels.end(), model.labels().begin()));
  CHECK_THROWS(std::invalid_argument, "3 features", model.predict(MatrixView(others.data(), 60, 3)));
}

TEST(spectral_clustering_has_the_same_bits_on_any_threads) {
  for (const std::string method : {"kmeans", "cluster_qr", "discretize"}) {
    const bool is_signed = method == "cluster_qr";
    const Groups graph(7500, is_signed ? -1 : 1);
    SpectralClusteringOptions options;
    options.affinity = "precomputed";
    options.laplacian = is_signed ? "signed" : "normalized";
    options.assign_labels = method;
    options.n_clusters = 3;
    options.n_init = 2;
    RunContext context;
    context.n_jobs = 1;
    const SpectralClustering serial = fit_spectral_clustering(graph.view(), options, context);
    CHECK(serial.report().symmetrized && cycles_through_three(serial.labels()));
    context.n_jobs = is_signed ? 3 : 16;
    const SpectralClustering parallel = fit_spectral_clustering(graph.view(), options, context);
    CHECK(std::equal(serial.labels().begin(), serial.labels().end(), parallel.labels().begin()));
    CHECK(std::equal(serial.embedding().row(0), serial.embedding().row(7500), parallel.embedding().row(0)));
  }
}

}  // namespace
}  // namespace parlearn
