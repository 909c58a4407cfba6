// Every operation of DataMatrix, on every storage, against plain loops over the same numbers.
#include <algorithm>
#include <cmath>
#include <vector>

#include "check.hpp"
#include "core/feature_rows.hpp"
#include "linalg/data_matrix.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using detail::DataMatrix;
using detail::GramPrecision;
using detail::Run;
using Numbers = std::vector<double>;

// One matrix, whose first column is far from 0, in four storages. The wide sparse one is unsorted and has repeats.
struct Storages {
  Storages(std::int64_t n_rows, std::int64_t n_cols, double density) : rows(n_rows), cols(n_cols) {
    detail::Random random(rows, detail::Stream::kSynthetic);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int32_t col = 0; col < cols; ++col) {
        const auto small = static_cast<float>(random.uniform() < density ? random.below(17) - 8 : 0);
        const float value = col == 0 ? small + 65536 : small;
        floats.push_back(value);
        if (value == 0) continue;
        indices.push_back(col);
        values.push_back(value);
      }
      for (auto at = static_cast<std::int64_t>(indices.size()) - 1; at >= offsets.back(); --at) {
        wide_indices.insert(wide_indices.end(), 2, indices[at]);
        wide_values.insert(wide_values.end(), {values[at] + 1.0, -1.0});
      }
      offsets.push_back(static_cast<std::int32_t>(indices.size()));
      wide_offsets.push_back(static_cast<std::int64_t>(wide_indices.size()));
    }
    doubles.assign(floats.begin(), floats.end());
  }

  [[nodiscard]] std::vector<FeatureMatrix> all() const {
    return {MatrixView<const float>(floats.data(), rows, cols), MatrixView<const double>(doubles.data(), rows, cols),
            SparseView{rows, cols, offsets, indices, values},
            SparseView{rows, cols, wide_offsets, wide_indices, wide_values}};
  }

  std::int64_t rows, cols;
  std::vector<float> floats, values;
  Numbers doubles, wide_values;
  std::vector<std::int32_t> offsets{0}, indices;
  std::vector<std::int64_t> wide_offsets{0}, wide_indices;
};

Numbers plain_values(const DataMatrix& matrix) {
  Numbers values(matrix.rows() * matrix.cols());
  detail::RowReader reader(matrix.features());
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    double* to = &values[row * matrix.cols()];
    reader.for_each(matrix.row_numbers() != nullptr ? matrix.row_numbers()[row] : row,
                    [&](std::int64_t col, double value) { to[col] = value; });
    for (std::int64_t col = 0; matrix.center() != nullptr && col < matrix.cols(); ++col)
      to[col] -= matrix.center()[col];
  }
  return values;
}

Numbers transposed(const Numbers& values, std::int64_t cols) {
  const auto size = static_cast<std::int64_t>(values.size());
  Numbers result(size);
  for (std::int64_t at = 0; at < size; ++at) result[(at % cols * (size / cols)) + (at / cols)] = values[at];
  return result;
}

Numbers plain_product(const Numbers& left, const Numbers& right, std::size_t depth) {
  const std::size_t cols = right.size() / depth;
  Numbers result(left.size() / depth * cols);
  for (std::size_t at = 0; at < left.size(); ++at) {
    double* to = &result[at / depth * cols];
    const double* from = &right[at % depth * cols];
    for (std::size_t col = 0; col < cols; ++col) to[col] += left[at] * from[col];
  }
  return result;
}

template <class Real>
void check_close(MatrixView<Real> found, const Numbers& expected, double tolerance) {
  double largest = 1;
  double error = 0;
  for (std::int64_t row = 0; row < found.rows(); ++row) {
    for (std::int64_t col = 0; col < found.cols(); ++col) {
      largest = std::max(largest, std::abs(expected[(row * found.cols()) + col]));
      error += std::pow(found(row, col) - expected[(row * found.cols()) + col], 2);
    }
  }
  CHECK_NEAR(std::sqrt(error), 0, tolerance * largest);
}

template <class Real>
void check_products(const DataMatrix& matrix, std::int64_t width, double tolerance, Run& run) {
  detail::Random random(width, detail::Stream::kSynthetic);
  std::vector<Real> in(matrix.cols() * width);
  for (Real& value : in) value = static_cast<Real>(random.normal());
  const Numbers values = plain_values(matrix);
  const Numbers scores = plain_product(values, {in.begin(), in.end()}, matrix.cols());
  const Numbers back = plain_product(transposed(values, matrix.cols()), scores, matrix.rows());

  const detail::DenseMatrix<Real> middle(matrix.rows(), width);
  matrix.multiply<Real>({in.data(), matrix.cols(), width}, middle, run);
  check_close<Real>(middle, scores, tolerance);
  std::vector<Real> out(in.size(), 7);
  const MatrixView<Real> result(out.data(), matrix.cols(), width);
  matrix.multiply_transposed(detail::as_input<Real>(middle), result, run);
  check_close(result, back, tolerance);

  const auto negate = [&](std::int64_t begin, std::int64_t end, MatrixView<Real> own, int /*thread*/) {
    for (std::int64_t row = 0; row < end - begin; ++row)
      std::transform(own.row(row), own.row(row) + width, own.row(row), std::negate<>());
    return static_cast<double>((end * end) - (begin * begin));
  };
  const double sum = matrix.round_trip<Real>({in.data(), matrix.cols(), width}, negate, result, run);
  CHECK(sum == static_cast<double>(matrix.rows() * matrix.rows()));
  for (Real& value : out) value = -value;
  check_close(result, back, tolerance);
}

DataMatrix centered(const DataMatrix& matrix, const Numbers& weights, Run& run) {
  return matrix.centered(matrix.moments(weights, run).means);
}

std::vector<std::int32_t> odd_rows_backwards(std::int64_t rows) {
  std::vector<std::int32_t> chosen;
  for (auto row = static_cast<std::int32_t>(rows - 1); row >= 0; row -= 2) chosen.push_back(row);
  return chosen;
}

TEST(data_matrix_products_match_plain_loops) {
  const RunContext context{3, {}, {}};
  Run run(context);
  for (const Storages& storages : {Storages(1, 1, 1), Storages(1701, 13, 0.5), Storages(29, 1101, 0.1)}) {
    for (const FeatureMatrix& features : storages.all()) {
      DataMatrix whole(features);
      const DataMatrix part = centered(whole.subset(odd_rows_backwards(whole.rows())), {}, run);
      for (const std::int64_t width : {1, 3, 16, 141}) {
        check_products<double>(whole, width, 1e-12, run);
        check_products<float>(whole, width, 1e-4, run);
        check_products<double>(part, width, part.is_sparse() ? 1e-7 : 1e-12, run);
        if (!part.is_sparse()) check_products<float>(part, width, 1e-4, run);
        if (width == 3) whole.keep_columns(run);
      }
      CHECK(plain_values(part.transposed(run)) == transposed(plain_values(part.centered({})), part.cols()));
    }
  }
}

TEST(data_matrix_moments_and_grams_are_exact_far_from_zero) {
  const RunContext context{3, {}, {}};
  Run run(context);
  for (const Storages& storages : {Storages(1, 3, 1), Storages(530, 21, 0.6), Storages(37, 1103, 0.05)}) {
    for (const FeatureMatrix& features : storages.all()) {
      const DataMatrix part = DataMatrix(features).subset(odd_rows_backwards(features.rows()));
      Numbers weights(part.rows());
      for (std::int64_t row = 0; row < part.rows(); ++row) weights[row] = static_cast<double>((row + 1) % 3);
      const detail::ColumnMoments moments = part.moments(weights, run);
      const DataMatrix matrix = part.centered(moments.means);
      const Numbers values = plain_values(matrix);
      Numbers weighted = values;
      for (std::size_t at = 0; at < values.size(); ++at) weighted[at] *= weights[at / part.cols()];
      const Numbers columns = transposed(values, part.cols());
      const Numbers gram = plain_product(columns, weighted, part.rows());
      const Numbers sums = plain_product(weights, values, part.rows());
      for (std::int64_t col = 0; col < part.cols(); ++col) {
        CHECK_NEAR(sums[col] / moments.weight, 0, 1e-10);
        CHECK_NEAR(moments.variances[col], gram[col * (part.cols() + 1)] / moments.weight, 1e-10);
      }
      for (const GramPrecision precision : {GramPrecision::kDouble, GramPrecision::kFloat}) {
        const double tolerance = precision == GramPrecision::kDouble ? 1e-10 : 1e-5;
        check_close<double>(matrix.gram(weights, precision, run), gram, tolerance);
        check_close<double>(matrix.row_gram(precision, run), plain_product(values, columns, part.cols()), tolerance);
      }
    }
  }
}

TEST(data_matrix_gives_the_same_bits_on_any_threads) {
  for (const Storages& storages : {Storages(9000, 40, 0.3), Storages(1100, 400, 0.05)}) {
    for (const FeatureMatrix& features : {storages.all()[0], storages.all()[2]}) {
      const auto results = [&](int n_jobs) {
        const RunContext context{n_jobs, {}, {}};
        Run run(context);
        const DataMatrix matrix = centered(DataMatrix(features), {}, run);
        const detail::DenseMatrix<double> gram = matrix.gram({}, GramPrecision::kFloat, run);
        const auto leave = [](std::int64_t, std::int64_t, MatrixView<double>, int) { return 0.0; };
        Numbers all(matrix.cols() * 5);
        matrix.round_trip<double>({gram.data(), matrix.cols(), 5, gram.stride()}, leave, {all.data(), matrix.cols(), 5},
                                  run);
        all.insert(all.end(), gram.data(), gram.row(gram.rows()));
        const Numbers columns = plain_values(matrix.transposed(run));
        all.insert(all.end(), columns.begin(), columns.end());
        return all;
      };
      const Numbers serial = results(1);
      for (const int n_jobs : {2, 3, 16, 64}) CHECK(results(n_jobs) == serial);
    }
  }
}

}  // namespace
}  // namespace parlearn::test
