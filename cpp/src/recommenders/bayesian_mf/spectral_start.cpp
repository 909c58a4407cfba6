#include "recommenders/bayesian_mf/spectral_start.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "linalg/data_matrix.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "recommenders/bayesian_mf/draws.hpp"
#include "recommenders/factor_models/trained_rows.hpp"

namespace parlearn::detail {
namespace {

// Round figures, not tuned.
constexpr int kSubspaceSteps = 6;
constexpr double kAddedCountShare = 0.25;  // of the mean count, so that rare rows do not dominate the vectors
constexpr double kDependentShare = 1e-6;   // of the largest eigenvalue of a float32 Gram matrix

struct SingularTriplets {
  DenseMatrix<float> left;
  DenseMatrix<float> right;
  std::vector<double> values;
};

// Makes the columns the matrix's left singular vectors, and returns its singular values.
std::vector<double> to_singular_vectors(DenseMatrix<float>& block, Run& run) {
  const DenseMatrix<double> axes = inner_products<float>(block, block, run);
  std::vector<double> values = diagonalize(axes, run);
  const double least = kDependentShare * std::max(values[0], 0.0);
  const DenseMatrix<float> weights(block.cols(), block.cols());
  for (std::int64_t col = 0; col < block.cols(); ++col) {
    values[col] = values[col] > least ? std::sqrt(values[col]) : 0;
    for (std::int64_t row = 0; row < block.cols() && values[col] > 0; ++row) {
      weights(row, col) = static_cast<float>(axes(col, row) / values[col]);
    }
  }
  DenseMatrix<float> vectors(block.rows(), block.cols());
  add_product<float>(block, weights, vectors, run);
  block = std::move(vectors);
  return values;
}

// By subspace iteration. Each left vector is the matrix times the right one, so its length is about the value.
SingularTriplets rough_svd(const Csr& pattern, Span<const float> entries, std::int64_t rank, Random& random, Run& run) {
  const DataMatrix matrix(SparseView{pattern.rows, pattern.cols, pattern.offsets, pattern.indices, entries});
  SingularTriplets found{DenseMatrix<float>(pattern.rows, rank), DenseMatrix<float>(pattern.cols, rank), {}};
  for (std::int64_t row = 0; row < pattern.rows; ++row) fill_normal({found.left.row(row), rank}, random);
  for (int step = 0; step < kSubspaceSteps; ++step) {
    (void)to_singular_vectors(found.left, run);
    matrix.multiply_transposed<float>(as_input<float>(found.left), found.right, run);
    found.values = to_singular_vectors(found.right, run);
    matrix.multiply<float>(as_input<float>(found.right), found.left, run);
  }
  return found;
}

std::vector<float> inverse_root_counts(Span<const std::int32_t> counts, double n_ratings) {
  const double added = kAddedCountShare * n_ratings / static_cast<double>(count_trained(counts));
  std::vector<float> scales(counts.size());
  std::transform(counts.begin(), counts.end(), scales.begin(),
                 [&](std::int32_t count) { return static_cast<float>(1 / std::sqrt(count + added)); });
  return scales;
}

}  // namespace

// With N ratings, a pair is rated with a chance of about n_u n_i / N. So if residual / sqrt(n_u n_i) has the term
// s x_u y_i, the full matrix has N s x_u y_i / sqrt(n_u n_i). Random signs give the largest s that noise would.
void start_from_singular_vectors(const Csr& ratings, float to_unit, double threshold, Side& users, Side& items,
                                 std::uint64_t seed, Run& run) {
  const auto n_ratings = static_cast<double>(ratings.size());
  const std::vector<float> user_scales = inverse_root_counts(row_sizes(ratings), n_ratings);
  const std::vector<float> item_scales = inverse_root_counts(column_sizes(ratings, run), n_ratings);
  Buffer<float> entries(ratings.size());
  const auto fill_entries = [&](bool with_random_signs) {
    for_each_row(ratings, run, [&](std::int32_t user) {
      Random signs(seed, Stream::kStart, user + 1);
      for (std::int64_t at = ratings.offsets[user]; at < ratings.offsets[user + 1]; ++at) {
        const std::int32_t item = ratings.indices[at];
        const float residual = (ratings.values[at] * to_unit) - users.biases[user] - items.biases[item];
        const float sign = with_random_signs ? static_cast<float>(signs.next() & 2U) - 1 : 1;
        entries[at] = sign * residual * user_scales[user] * item_scales[item];
      }
    });
  };
  const auto rank = std::min<std::int64_t>({users.factors.cols(), ratings.rows, ratings.cols});
  Random random(seed, Stream::kStart);
  fill_entries(true);
  const double noise = threshold * rough_svd(ratings, entries, rank, random, run).values[0];
  fill_entries(false);
  const SingularTriplets found = rough_svd(ratings, entries, rank, random, run);

  std::vector<double> sizes;
  for (const double value : found.values) {
    if (value > noise) sizes.push_back(std::sqrt(n_ratings * std::sqrt((value * value) - (noise * noise))));
  }
  const auto write = [&](MatrixView<float> vectors, const std::vector<float>& scales, Side& side) {
    run.for_ranges(vectors.rows(), side.row_grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        std::transform(sizes.begin(), sizes.end(), vectors.row(row), side.factors.row(row),
                       [&](double size, float value) { return static_cast<float>(size * scales[row] * value); });
      }
    });
  };
  write(found.right, item_scales, items);
  std::transform(sizes.begin(), sizes.end(), found.values.begin(), sizes.begin(), std::divides<>());
  write(found.left, user_scales, users);
}

}  // namespace parlearn::detail
