#include "linalg/orthonormalize.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/cholesky.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// These limits are not tuned. A pivot p multiplies rounding errors by about 1 / p.
constexpr int kShiftedPasses = 3;
constexpr int kMaxPasses = 12;
constexpr double kMaxErrorGrowth = 400;   // leaves inner products good to about 1e-13
constexpr double kCholeskyShift = 1e-11;  // well above the rounding errors of a Gram matrix with a unit diagonal

void multiply_in_place(MatrixView<double> block, MatrixView<double> weights, Run& run) {
  std::vector<DenseMatrix<double>> scratch(run.threads());
  for_strips(block.rows(), block.cols() * block.cols() / 4, run, [&](std::int64_t begin, std::int64_t end, int thread) {
    if (scratch[thread].rows() == 0) scratch[thread] = DenseMatrix<double>(kStripRows, block.cols());
    multiply<double, double>(rows_of(block, begin, end), weights, scratch[thread]);
    copy_matrix<double, double>(scratch[thread], rows_of(block, begin, end));
  });
}

}  // namespace

CholeskyQr::CholeskyQr(MatrixView<double> gram, const std::vector<double>& squared_norms, bool may_shift, Run& run)
    : weights(gram.rows(), gram.rows()) {
  const std::int64_t count = gram.rows();
  const DenseMatrix<double> scaled(count, count);
  std::vector<double> scales(count);
  for (std::int64_t col = 0; col < count; ++col) {
    scales[col] = squared_norms[col] > 1e-280 ? 1 / std::sqrt(squared_norms[col]) : 0;
    for (std::int64_t other = 0; other <= col; ++other) {
      scaled(col, other) = gram(col, other) * scales[col] * scales[other];
    }
  }
  DenseMatrix<double> inverse;
  const auto factorize = [&](double shift, double min_pivot) {
    inverse = inverse_cholesky(scaled, shift, min_pivot, run);
    independent.clear();
    dependent.clear();
    for (std::int64_t col = 0; col < count; ++col) {
      (inverse(col, col) * scales[col] > 0 ? independent : dependent).push_back(col);
    }
  };
  factorize(0, may_shift ? 10 * kCholeskyShift : 1e-6);
  if (may_shift && !dependent.empty()) factorize(kCholeskyShift, kCholeskyShift / 10);
  for (const std::int64_t col : independent) {
    const double* row = inverse.row(col);
    error_growth = std::max(error_growth, std::inner_product(row, row + count, row, 0.0));
    for (std::int64_t from = 0; from < count; ++from) weights(from, col) = row[from] * scales[from];
  }
}

DenseMatrix<double> project_out(MatrixView<double> basis, MatrixView<double> block, Run& run) {
  if (basis.cols() == 0) return {};
  DenseMatrix<double> coefficients = inner_products(basis, block, run);
  const auto negate = [&] {
    std::transform(coefficients.data(), coefficients.row(coefficients.rows()), coefficients.data(), std::negate<>());
  };
  negate();
  add_product<double>(basis, coefficients, block, run);
  negate();
  return coefficients;
}

void fill_randomly(MatrixView<double> block, std::uint64_t seed, std::uint64_t key, Run& run) {
  for_strips(block.rows(), 4 * block.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(seed, Stream::kProjection, (key << 32U) + begin);
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < block.cols(); ++col) block(row, col) = random.uniform() - 0.5;
    }
  });
}

ProjectedBlock orthonormalize(MatrixView<double> block, const Projector& project, std::uint64_t seed, std::uint64_t key,
                              Run& run) {
  ProjectedBlock first;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    ProjectedBlock projected{project(block), inner_products(block, block, run)};
    std::vector<double> squared_norms(block.cols());
    for (std::int64_t col = 0; col < block.cols(); ++col) {
      squared_norms[col] = projected.gram(col, col);
      for (std::int64_t row = 0; row < projected.coefficients.rows(); ++row) {
        squared_norms[col] += projected.coefficients(row, col) * projected.coefficients(row, col);
      }
    }
    const CholeskyQr qr(projected.gram, squared_norms, pass < kShiftedPasses, run);
    if (pass == 0) first = std::move(projected);
    multiply_in_place(block, qr.weights, run);
    if (qr.error_growth <= kMaxErrorGrowth && qr.dependent.empty()) break;
    for (const std::int64_t col : qr.dependent) {
      fill_randomly(columns_of(block, col, 1), seed + pass + 1, key + col, run);
    }
  }
  return first;
}

void orthonormalize_from(MatrixView<double> vectors, std::int64_t first, std::uint64_t seed, Run& run) {
  constexpr std::int64_t kPanelCols = 64;
  for (; first < vectors.cols(); first += kPanelCols) {
    const MatrixView<double> earlier = columns_of(vectors, 0, first);
    const MatrixView<double> own = columns_of(vectors, first, std::min(kPanelCols, vectors.cols() - first));
    const Projector project = [&](MatrixView<double> block) { return project_out(earlier, block, run); };
    const DenseMatrix<double> block(own.rows(), own.cols());
    parallel_copy(own, block, run);
    orthonormalize(block, project, ~seed, first, run);
    parallel_copy(block, own, run);
  }
}

}  // namespace parlearn::detail
