#include "linear/logistic/design.hpp"

#include <numeric>
#include <utility>

#include "core/dense.hpp"
#include "core/feature_rows.hpp"
#include "core/sparse_rows.hpp"

namespace parlearn::detail::logistic {
namespace {

constexpr double kWidestFloatSquare = 1e12;
constexpr double kFarthestFloatOffset = 1e4;  // a squared mean, in variances

Vector squares_about(const ColumnMoments& moments, const double* center, double constant) {
  Vector squares = moments.variances;
  for (std::size_t col = 0; col < squares.size(); ++col) {
    const double offset = moments.means[col] - (center != nullptr ? center[col] : 0);
    squares[col] += offset * offset;
  }
  squares.push_back(constant * constant);
  return squares;
}

template <class Real>
struct ColumnCopy {
  SparseRows<Real> sparse;
  Buffer<Real> dense;

  FeatureMatrix fill(MatrixView<const Real> from, const std::vector<std::int32_t>& columns, Run& run) {
    const std::int64_t count = size_of(columns);
    require_memory(static_cast<double>(from.rows() * count) * sizeof(Real), "a copy of the working features");
    dense = Buffer<Real>((from.rows() * count) + 1);
    const auto copy_row = [&](std::int64_t row) {
      for (std::int64_t at = 0; at < count; ++at) dense[(row * count) + at] = from(row, columns[at]);
    };
    visit_all(from.rows(), run, copy_row, count);
    return MatrixView<const Real>(dense.data(), from.rows(), count);
  }

  FeatureMatrix fill(const SparseView& from, const std::vector<std::int32_t>& columns, Run& run) {
    std::vector<std::int32_t> places(from.cols, -1);
    for (std::int64_t at = 0; at < size_of(columns); ++at) places[columns[at]] = static_cast<std::int32_t>(at);
    const auto list = [&](std::int64_t row, const auto& emit) {
      for (std::int64_t at = from.offsets[row]; at < from.offsets[row + 1]; ++at) {
        if (const std::int32_t place = places[from.indices[at]]; place >= 0) emit(place, from.values[at]);
      }
    };
    const std::int64_t grain = grain_for(1 + (from.offsets[from.rows] / (from.rows + 1)));
    sparse = collect_rows<Real>(from.rows, grain, "a copy of the working features", list, run);
    return sparse.view(size_of(columns));
  }
};

}  // namespace

Design::Design(const FeatureMatrix& checked, const Vector& weights, double constant_feature, bool is_free, Run& run)
    : matrix(checked),
      constant(constant_feature),
      has_free_intercept(is_free),
      total_rows(run.ranks().sum(static_cast<double>(matrix.rows()))),
      total_stored(run.ranks().sum(static_cast<double>(matrix.stored()))) {
  const ColumnMoments moments = pool_moments(matrix.moments(weights, run), run);
  if (is_free) matrix = matrix.centered(moments.means);
  squares = squares_about(moments, matrix.center(), constant);
  for (const double square : squares) {
    suits_floats &= square == 0 || (square < kWidestFloatSquare && square > 1 / kWidestFloatSquare);
  }
  if (is_free && !matrix.is_sparse()) return;
  for (std::int64_t col = 0; col < n_features(); ++col) {
    suits_floats &= moments.means[col] * moments.means[col] <= kFarthestFloatOffset * moments.variances[col];
  }
}

Design Design::select(const std::vector<std::int32_t>& columns, Run& run) const {
  Design part = *this;
  const auto copy_as = [&](auto real) {
    const auto copy = std::make_shared<ColumnCopy<decltype(real)>>();
    const FeatureMatrix::View& view = matrix.features().view();
    part.matrix =
        DataMatrix(matrix.is_sparse() ? copy->fill(std::get<SparseView>(view), columns, run)
                                      : copy->fill(std::get<MatrixView<const decltype(real)>>(view), columns, run));
    part.storage_ = copy;
  };
  matrix.holds_floats() ? copy_as(0.0F) : copy_as(0.0);
  Vector center;
  part.squares.clear();
  for (const std::int32_t col : columns) {
    if (has_free_intercept) center.push_back(matrix.center()[col]);
    part.squares.push_back(squares[col]);
  }
  part.squares.push_back(squares.back());
  part.matrix = part.matrix.centered(std::move(center));
  part.total_stored = run.ranks().sum(static_cast<double>(part.matrix.stored()));
  if (2 * part.total_stored <= total_stored) part.prepare_products(run);
  return part;
}

void Design::prepare_products(Run& run) {
  if (matrix.stored() < 128 * n_features()) matrix.keep_columns(run);
}

Vector Design::squares_under(const Vector& weights, Run& run) const {
  if (!run.ranks().any(std::any_of(weights.begin(), weights.end(), [](double weight) { return weight > 0; }))) {
    return squares;
  }
  return squares_about(pool_moments(matrix.moments(weights, run), run), matrix.center(), constant);
}

double Design::product_cost(std::int64_t width) const {
  const auto outputs = static_cast<double>(width);
  const double dense = width == 1 ? 0.7 : 0.5 + (static_cast<double>(padded(width)) / 12);
  return (total_stored * (matrix.is_sparse() ? 3 + (outputs / 2) : dense)) + (total_rows * (8 + (4 * outputs))) +
         (10 * outputs * static_cast<double>(n_features())) + 2000;
}

}  // namespace parlearn::detail::logistic
