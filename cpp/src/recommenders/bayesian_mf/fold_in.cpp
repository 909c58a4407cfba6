#include "recommenders/bayesian_mf/fold_in.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "container/codec.hpp"
#include "linalg/cholesky.hpp"

namespace parlearn::detail {
namespace {

std::vector<double> prior_mean(const FoldInPrior& prior, const std::vector<std::int32_t>& rated) {
  std::vector<double> mean(prior.intercept.begin(), prior.intercept.end());
  if (prior.implicit_terms.rows() == 0) return mean;
  const double scale = 1 / std::sqrt(static_cast<double>(rated.size()));
  for (const std::int32_t item : rated) {
    for (std::size_t at = 0; at < mean.size(); ++at) mean[at] += scale * prior.implicit_terms.row(item)[at];
  }
  return mean;
}

Matrix with_rows(const Matrix& matrix, std::int64_t n_rows) {
  Matrix larger(n_rows, matrix.cols());
  std::copy(matrix.row(0), matrix.row(matrix.rows()), larger.row(0));
  return larger;
}

}  // namespace

// The user is mean + F z, for a standard normal z. With H the items' factors beside a column of ones, and r the ratings
// less the mean's scores, both divided by the noise's deviation, z solves (I + F'H'H F) z = F'H'r.
FoldedUser posterior_user(const FoldInPrior& prior, const FactorSide& items, const ModelSide& trained,
                          EventRow ratings) {
  const std::int64_t n_factors = items.factors.cols();
  const std::int64_t size = n_factors + 1;
  std::vector<std::int32_t> rated;
  std::vector<double> targets;
  for (std::int64_t place = 0; place < ratings.items.size(); ++place) {
    const std::int32_t item = ratings.items[place];
    if (!is_trained(trained, item)) continue;
    rated.push_back(item);
    targets.push_back((double{ratings.values[place]} - items.biases[item]) / prior.unit);
  }
  FoldedUser user{Matrix(1, n_factors), 0};
  if (rated.empty()) return user;

  const std::vector<double> mean = prior_mean(prior, rated);
  const double factor_unit = std::sqrt(prior.unit);
  const auto count = static_cast<std::int64_t>(rated.size());
  const DenseMatrix<double> design(count, size);
  for (std::int64_t place = 0; place < count; ++place) {
    const double weight = 1 / std::sqrt(prior.noise_variances[rated[place]]);
    const float* factors = items.factors.row(rated[place]);
    double* row = design.row(place);
    std::transform(factors, factors + n_factors, row, [scale = weight / factor_unit](float x) { return scale * x; });
    row[n_factors] = weight;
    targets[place] = (weight * targets[place]) - std::inner_product(mean.begin(), mean.end(), row, 0.0);
  }
  const DenseMatrix<double> root(size, size);
  copy_matrix<const float, double>(prior.covariance_root.view(), root);
  const DenseMatrix<double> whitened(count, size);
  multiply<double, double>(design, root, whitened);
  const DenseMatrix<double> system(size, size);
  multiply_transposed<double>(whitened, whitened, system);
  std::vector<double> z(size);
  for (std::int64_t place = 0; place < count; ++place) {
    for (std::int64_t at = 0; at < size; ++at) z[at] += targets[place] * whitened(place, at);
  }
  for (std::int64_t at = 0; at < size; ++at) system(at, at) += 1;
  solve_semidefinite(system, z.data(), 0);

  const auto coordinate = [&](std::int64_t at) {
    return std::inner_product(z.begin(), z.end(), root.row(at), mean[at]);
  };
  for (std::int64_t at = 0; at < n_factors; ++at) {
    user.factors.row(0)[at] = static_cast<float>(factor_unit * coordinate(at));
  }
  user.bias = static_cast<float>(prior.unit * coordinate(n_factors));
  return user;
}

FoldInPrior with_more_items(const FoldInPrior& prior, std::int64_t n_items) {
  const Buffer<float>& known = prior.noise_variances;
  Buffer<float> variances(n_items);
  std::fill(std::copy(known.begin(), known.end(), variances.begin()), variances.end(),
            *std::max_element(known.begin(), known.end()));
  return {prior.unit, copy_of(prior.intercept),
          with_rows(prior.implicit_terms, prior.implicit_terms.rows() > 0 ? n_items : 0),
          with_rows(prior.covariance_root, prior.covariance_root.rows()), std::move(variances)};
}

void add_fold_in_prior(ContainerWriter& file, const std::string& prefix, const FoldInPrior& prior) {
  file.add_scalar(prefix + "fold_in.unit", prior.unit);
  file.add_buffer(prefix + "fold_in.intercept", prior.intercept);
  if (prior.implicit_terms.rows() > 0) file.add_matrix(prefix + "fold_in.implicit_terms", prior.implicit_terms);
  file.add_matrix(prefix + "fold_in.covariance_root", prior.covariance_root);
  file.add_buffer(prefix + "fold_in.noise_variances", prior.noise_variances);
}

FoldInPrior read_fold_in_prior(const ContainerReader& file, const std::string& prefix, const Matrix& items,
                               bool implicit) {
  const std::int64_t size = items.cols() + 1;
  const auto read_matrix = [&](const std::string& name, std::int64_t rows) {
    Matrix matrix = file.matrix(prefix + name, rows, size);
    check_finite(file, name, {matrix.row(0), rows * matrix.stride()});
    return matrix;
  };
  FoldInPrior prior{file.scalar<double>(prefix + "fold_in.unit"), read_finite(file, prefix + "fold_in.intercept", size),
                    implicit ? read_matrix("fold_in.implicit_terms", items.rows()) : Matrix(),
                    read_matrix("fold_in.covariance_root", size),
                    read_finite(file, prefix + "fold_in.noise_variances", items.rows())};
  if (!std::isfinite(prior.unit) || prior.unit <= 0) file.refuse("fold_in.unit is out of range");
  if (std::any_of(prior.noise_variances.begin(), prior.noise_variances.end(), [](float x) { return x <= 0; })) {
    file.refuse("fold_in.noise_variances holds a value that is not above 0");
  }
  return prior;
}

}  // namespace parlearn::detail
