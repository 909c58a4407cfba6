#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "parlearn/pca.hpp"
#include "parlearn/truncated_svd.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

TEST(symmetric_eigensolver_gives_an_orthonormal_eigenbasis) {
  const RunContext context{3, {}, {}};
  detail::Run run(context);
  for (const std::int64_t size : {1, 2, 8, 33, 64, 275}) {
    detail::Random random(size, detail::Stream::kSynthetic);
    std::vector<double> entries(size * size);
    const MatrixView<double> matrix(entries.data(), size, size);
    for (std::int64_t row = 0; row < size; ++row) {
      for (std::int64_t col = 0; col <= row && row % 7 != 3; ++col) {  // some rows are 0, so that a value repeats
        matrix(row, col) = matrix(col, row) = col % 7 != 3 ? random.normal() : 0;
      }
    }
    const detail::SymmetricEigensolver spectrum(matrix, run);
    const detail::DenseMatrix<double> vectors = spectrum.leading_vectors(size, run);
    const std::vector<double>& values = spectrum.values();
    CHECK(std::is_sorted(values.rbegin(), values.rend()));
    for (std::int64_t pair = 0; pair < size; ++pair) {
      for (std::int64_t row = 0; row < size; ++row) {
        double image = 0;
        for (std::int64_t col = 0; col < size; ++col) image += matrix(row, col) * vectors(col, pair);
        CHECK_NEAR(image, values[pair] * vectors(row, pair), 1e-11);
        CHECK_NEAR(std::inner_product(vectors.row(row), vectors.row(row) + size, vectors.row(pair), 0.0),
                   row == pair ? 1 : 0, 1e-12);
      }
    }
  }
}

// The differences along a path of n nodes have the singular values 2 cos(pi i / 2n).
TEST(truncated_svd_finds_a_paths_singular_values) {
  constexpr std::int32_t kNodes = 601;
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  for (std::int32_t edge = 0; edge + 1 < kNodes; ++edge) {
    indices.insert(indices.end(), {edge, edge + 1});
    values.insert(values.end(), {1, -1});
    offsets.push_back(2 * (edge + 1));
  }
  TruncatedSVDOptions options;
  options.n_components = 4;
  const TruncatedSVD model = fit_truncated_svd(SparseView{kNodes - 1, kNodes, offsets, indices, values}, options);
  CHECK(model.converged() && !model.history().empty());
  for (int at = 0; at < 4; ++at) {
    CHECK_NEAR(model.singular_values()[at], 2 * std::cos(3.141592653589793 * (at + 1) / 2 / kNodes), 1e-13);
  }
}

TEST(pca_whitens_saves_and_restores_offset_rows) {
  const std::vector<float> values{10004, 10003, 9996, 9997, 9999.25, 10001, 10000.75, 9999};
  const MatrixView<const float> rows(values.data(), 4, 2);
  PCAOptions options;
  options.whiten = true;
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("parlearn_pca_" + std::to_string(getpid()));
  save(fit_pca(rows, options), path);
  const PCA model = load<PCA>(path);
  std::filesystem::remove(path);
  CHECK_NEAR(model.components()(0, 0), 0.8, 1e-14);
  CHECK_NEAR(model.components()(1, 0), -0.6, 1e-14);
  CHECK_NEAR(model.explained_variance()[0], 50.0 / 3, 1e-13);

  std::vector<double> coordinates(8);
  model.transform(rows, MatrixView<double>(coordinates.data(), 4, 2));
  CHECK_NEAR(coordinates[5], std::sqrt(1.5), 1e-13);
  std::vector<float> restored(8);
  model.inverse_transform(MatrixView<double>(coordinates.data(), 4, 2), MatrixView<float>(restored.data(), 4, 2));
  CHECK(restored == values);

  CHECK_THROWS(std::invalid_argument, "4 rows and 2 columns",
               model.transform(rows, MatrixView<float>(restored.data(), 2, 4)));
  options.mle = true;
  options.variance_share = 0.5;
  CHECK_THROWS(std::invalid_argument, "at most one of", fit_pca(rows, options));
}

}  // namespace
}  // namespace parlearn::test
