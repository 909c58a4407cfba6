#include "linear/lasso/design.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/dispatch.hpp"
#include "linear/lasso/dense_design.hpp"
#include "linear/lasso/sparse_design.hpp"

namespace parlearn::detail {
namespace {

// The whole Gram matrix costs about as much as a pass over the data for every 30 features.
constexpr std::int64_t kGramFeatures = 64;
constexpr std::int64_t kGramFeaturesPerSolve = 40;
constexpr double kSmallGram = 2048;

template <template <class> class Kind>
std::unique_ptr<Design> make_of_type(ColumnStore& store, std::vector<double> weights, bool has_intercept, Run& run) {
  if (store.matrix().holds_floats())
    return std::make_unique<Kind<float>>(store, std::move(weights), has_intercept, run);
  return std::make_unique<Kind<double>>(store, std::move(weights), has_intercept, run);
}

}  // namespace

std::unique_ptr<const Design> Design::make(ColumnStore& store, std::vector<double> weights, bool has_intercept,
                                           std::int64_t n_solves, Run& run) {
  if (store.matrix().is_sparse()) return make_of_type<SparseDesign>(store, std::move(weights), has_intercept, run);
  std::unique_ptr<Design> design = make_of_type<DenseDesign>(store, std::move(weights), has_intercept, run);
  const std::int64_t break_even_cols = kGramFeatures + (kGramFeaturesPerSolve * n_solves);
  if (design->cols() <= std::min({design->counted().rows(), break_even_cols, design->gram_limit()}))
    design->form_whole_gram(run);
  return design;
}

Design::Design(ColumnStore& store, std::vector<double> weights, bool has_intercept)
    : store_(store), weights_(std::move(weights)), has_intercept_(has_intercept), counted_(store.matrix()) {
  std::vector<std::int32_t> counted_rows;
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    const bool counts = weights_[row] >= std::numeric_limits<double>::min();
    inverse_weights_.push_back(counts ? 1 / weights_[row] : 0);
    if (!counts) continue;
    counted_rows.push_back(static_cast<std::int32_t>(row));
    counted_weights_.push_back(weights_[row]);
  }
  if (counted_rows.size() < weights_.size()) counted_ = counted_.subset(std::move(counted_rows));
}

void Design::set_moments(ColumnMoments moments) {
  total_weight_ = moments.weight;
  means_ = std::move(moments.means);
  norms_ = std::move(moments.variances);
  for (std::int64_t feature = 0; feature < cols(); ++feature) {
    if (!has_intercept_) norms_[feature] += std::pow(std::exchange(means_[feature], 0), 2);
    norms_[feature] *= total_weight_;
  }
}

// Two squares of doubles take at most a quarter of the data's bytes.
std::int64_t Design::gram_limit() const {
  const DataMatrix& matrix = store_.matrix();
  const double bytes = static_cast<double>(matrix.stored()) * (matrix.holds_floats() ? 4 : 8);
  return static_cast<std::int64_t>(std::max(kSmallGram, std::sqrt(bytes / 64)));
}

double Design::squared_norm(Span<const Coordinate> /*columns*/, const double* image) const {
  double squares = 0;
  if (weights_.empty()) {
    squares = kernels::active().coordinate->doubles.dot(image, 0, image, rows());
  } else {
    for (std::int64_t row = 0; row < rows(); ++row) squares += image[row] * inverse_weights_[row] * image[row];
  }
  return std::max(0.0, squares - (image[rows()] / total_weight_ * image[rows()]));
}

void Design::extend(GramSpace& gram, const std::vector<std::int32_t>& features, Run& run) const {
  if (features.empty()) return;
  const std::int64_t first = gram.length();
  const MatrixView<double> values = gram.add_features(features);
  std::vector<ColumnPlace> columns;
  for (const std::int32_t feature : gram.members()) columns.push_back(place(feature));
  multiply_columns(columns, first, values, run);
  for (std::int64_t row = first; row < values.rows(); ++row) {
    for (std::int64_t col = 0; col < row; ++col) values(col, row) = values(row, col);
  }
}

void Design::form_whole_gram(Run& run) {
  const DenseMatrix<double> product = counted_.centered(means_).gram(counted_weights_, GramPrecision::kDouble, run);
  std::vector<std::int32_t> features(cols());
  std::iota(features.begin(), features.end(), 0);
  const MatrixView<double> values = gram_.emplace(cols()).add_features(features);
  for (std::int64_t row = 0; row < cols(); ++row) std::copy_n(product.row(row), cols(), values.row(row));
}

}  // namespace parlearn::detail
