#include "recommenders/bayesian_mf/posterior_mean.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/partial_sums.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail {
namespace {

// For ratings of unit variance. A direction that adds less than this to a typical score is rounding error.
constexpr double kNegligibleScore = 1e-6;
constexpr double kMinNoiseVariance = 1e-6;

float weight_of(const Csr& ratings, std::int64_t row) { return std::sqrt(static_cast<float>(ratings.row_size(row))); }

// The mean factors and bias of the rows that have ratings.
std::vector<float> mean_row(const Side& side, const Csr& ratings, Run& run) {
  const std::int64_t n_factors = side.factors.cols();
  const std::int64_t grain = side.row_grain();
  const PartialSums parts(n_factors + 1, (ratings.rows + grain - 1) / grain,
                          [&](std::int64_t /*task*/) { return static_cast<double>(grain * n_factors); });
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
    double count = 0;
    for (std::int64_t row = begin * grain; row < std::min<std::int64_t>(ratings.rows, end * grain); ++row) {
      std::transform(sums, sums + n_factors, side.factors.row(row), sums, std::plus<>());
      sums[n_factors] += side.biases[row];
      count += ratings.row_size(row) > 0 ? 1 : 0;
    }
    return count;
  };
  std::vector<double> sums(n_factors + 1);
  const double count = parts.add_up(add_part, sums.data(), run);
  std::vector<float> mean(n_factors + 1);
  std::transform(sums.begin(), sums.end(), mean.begin(), [&](double sum) { return static_cast<float>(sum / count); });
  return mean;
}

// Writes weight (factors - centre), and returns the bias that goes with it. `centre` ends with a bias.
double write_centered(const float* factors, float bias, const std::vector<float>& centre,
                      const std::vector<float>& mean_partner, float weight, float* out) {
  const std::size_t n_factors = centre.size() - 1;
  float with_partner = 0;
#pragma omp simd reduction(+ : with_partner)
  for (std::size_t at = 0; at < n_factors; ++at) {
    const float centered = factors[at] - centre[at];
    with_partner += centered * mean_partner[at];
    out[at] = weight * centered;
  }
  return bias - centre[n_factors] + with_partner;
}

std::vector<double> column_norms(MatrixView<float> matrix, Run& run) {
  const DenseMatrix<float> copy = copy_as<float>(matrix, run);
  const DenseMatrix<double> gram = inner_products<float>(copy, copy, run);
  std::vector<double> norms(matrix.cols());
  for (std::int64_t at = 0; at < matrix.cols(); ++at) norms[at] = std::sqrt(gram(at, at));
  return norms;
}

// Undoes the rows' weights, and scales the columns and the biases.
FactorSide unweighted_side(MatrixView<float> weighted, const Buffer<double>& biases, const Csr& ratings,
                           const std::vector<double>& scales, double bias_scale, std::int64_t n_factors, Run& run) {
  FactorSide side{Matrix(ratings.rows, n_factors), Buffer<float>(ratings.rows)};
  run.for_ranges(ratings.rows, grain_for(n_factors), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const float weight = weight_of(ratings, row);
      if (weight == 0) continue;
      std::transform(scales.begin(), scales.end(), weighted.row(row), side.factors.row(row),
                     [&](double scale, float value) { return static_cast<float>(scale * value / weight); });
      side.biases[row] = static_cast<float>(bias_scale * biases[row]);
    }
  });
  return side;
}

}  // namespace

PosteriorMean::PosteriorMean(const RatingSampler& sampler, bool implicit)
    : sampler_(sampler),
      n_factors_(sampler.users().rows.factors.cols()),
      n_users_(sampler.users().ratings.rows),
      n_items_(sampler.items().ratings.rows),
      n_implicit_(implicit ? n_items_ : 0),
      products_(n_users_, 1 + n_implicit_, n_items_, n_factors_,
                std::min(n_items_, static_cast<std::int64_t>(working_rank(static_cast<double>(n_factors_))))),
      left_biases_(n_users_ + 1 + n_implicit_),
      item_biases_(n_items_),
      covariance_(products_.left().cols() + 1, products_.left().cols() + 1),
      item_moments_(n_items_) {}

void PosteriorMean::add_sample(Run& run) {
  const std::vector<float> mean_user = mean_row(sampler_.expected_users(), sampler_.users().ratings, run);
  const std::vector<float> mean_item = mean_row(sampler_.items().rows, sampler_.items().ratings, run);
  offset_ += std::inner_product(mean_user.begin(), mean_user.end() - 1, mean_item.begin(),
                                double{mean_user.back()} + mean_item.back());
  std::vector<float> variances(n_factors_ + 1);
  run.for_ranges(n_factors_ + 1, grain_for(n_items_), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) {
      variances[at] = static_cast<float>(sampler_.users().prior.predictive_variance(at));
    }
  });
  add_users(mean_user, mean_item, run);
  add_items(mean_user, mean_item, variances, run);
  add_covariance(products_.add_term(run), mean_item, variances, run);
  ++n_samples_;
}

void PosteriorMean::add_users(const std::vector<float>& mean_user, const std::vector<float>& mean_item, Run& run) {
  const Side& users = sampler_.expected_users();
  const RowPrior& prior = sampler_.users().prior;
  const MatrixView<float> term = products_.left_term();
  const std::vector<float> origin(n_factors_ + 1);
  run.for_ranges(term.rows(), users.row_grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<float> values(padded(n_factors_ + 1));
    for (std::int64_t row = begin; row < end; ++row) {
      if (row < n_users_) {
        left_biases_[row] += write_centered(users.factors.row(row), users.biases[row], mean_user, mean_item,
                                            weight_of(sampler_.users().ratings, row), term.row(row));
      } else if (row == n_users_) {
        left_biases_[row] += write_centered(prior.intercepts().data(), prior.intercepts()[n_factors_], mean_user,
                                            mean_item, 1, term.row(row));
      } else {
        prior.copy_coefficients(row - n_users_ - 1, values.data());
        left_biases_[row] += write_centered(values.data(), values[n_factors_], origin, mean_item, 1, term.row(row));
      }
    }
  });
}

void PosteriorMean::add_items(const std::vector<float>& mean_user, const std::vector<float>& mean_item,
                              const std::vector<float>& variances, Run& run) {
  const Side& items = sampler_.items().rows;
  const MatrixView<float> term = products_.right_term();
  const double common_variance = (1 / sampler_.rating_precision()) + variances[n_factors_];
  run.for_ranges(n_items_, items.row_grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t item = begin; item < end; ++item) {
      const float* factors = items.factors.row(item);
      const double bias = write_centered(factors, items.biases[item], mean_item, mean_user,
                                         weight_of(sampler_.items().ratings, item), term.row(item));
      float variance = 0;
#pragma omp simd reduction(+ : variance)
      for (std::int64_t at = 0; at < n_factors_; ++at) variance += variances[at] * factors[at] * factors[at];
      item_biases_[item] += bias;
      item_moments_[item] += common_variance + variance + (bias * bias);
    }
  });
}

// In the sample's basis the coordinates are independent, but for the bias's product with the mean item.
void PosteriorMean::add_covariance(MatrixView<double> transform, const std::vector<float>& mean_item,
                                   const std::vector<float>& variances, Run& run) {
  const std::int64_t rank = transform.cols();
  const std::int64_t bias = transform.rows();
  const DenseMatrix<double> stacked(bias + 1, bias + 1);
  const auto stacked_index = [&](std::int64_t at) { return at < rank ? at : bias; };
  for (std::int64_t row = 0; row <= rank; ++row) {
    for (std::int64_t col = 0; col <= rank; ++col)
      stacked(stacked_index(row), stacked_index(col)) = covariance_(row, col);
  }
  stacked(bias, bias) += variances[n_factors_];
  for (std::int64_t at = 0; at < n_factors_; ++at) {
    const double with_bias = variances[at] * mean_item[at];
    stacked(rank + at, rank + at) = variances[at];
    stacked(rank + at, bias) = stacked(bias, rank + at) = with_bias;
    stacked(bias, bias) += with_bias * mean_item[at];
  }
  const DenseMatrix<double> basis(bias + 1, rank + 1);
  copy_matrix(transform, columns_of(rows_of<double>(basis, 0, bias), 0, rank));
  basis(bias, rank) = 1;
  covariance_ = in_basis(stacked, basis, run);
}

// Each singular value is split evenly between the users and the items.
CompressedPosterior PosteriorMean::compress(double unit, Run& run) const {
  const std::int64_t rank = std::min(n_factors_, products_.left().cols());
  const std::vector<double> left_norms = column_norms(columns_of(rows_of(products_.left(), 0, n_users_), 0, rank), run);
  const std::vector<double> right_norms = column_norms(columns_of(products_.right(), 0, rank), run);
  const auto n_ratings = static_cast<double>(sampler_.users().ratings.size());
  std::vector<double> user_scales(rank);
  std::vector<double> item_scales(rank);
  for (std::int64_t at = 0; at < rank; ++at) {
    const double singular_value = left_norms[at] * right_norms[at] / n_samples_;
    if (singular_value < kNegligibleScore * n_ratings) continue;
    user_scales[at] = std::sqrt(unit * singular_value) / left_norms[at];
    item_scales[at] = std::sqrt(unit * singular_value) / right_norms[at];
  }
  const double bias_scale = unit / n_samples_;
  FactorModel learned{unweighted_side(products_.left(), left_biases_, sampler_.users().ratings, user_scales, bias_scale,
                                      n_factors_, run),
                      unweighted_side(products_.right(), item_biases_, sampler_.items().ratings, item_scales,
                                      bias_scale, n_factors_, run)};
  for (double& scale : user_scales) scale /= std::sqrt(unit);
  FoldInPrior prior = fold_in_prior(user_scales, learned.items.factors, unit, run);
  return {bias_scale * offset_, std::move(learned), std::move(prior)};
}

FoldInPrior PosteriorMean::fold_in_prior(const std::vector<double>& scales, const Matrix& items, double unit,
                                         Run& run) const {
  const std::int64_t size = n_factors_ + 1;
  FoldInPrior prior{unit, Buffer<float>(size), Matrix(n_implicit_, size), Matrix(size, size), Buffer<float>(n_items_)};
  const auto write_row = [&](std::int64_t row, float* out) {
    std::transform(scales.begin(), scales.end(), products_.left().row(row), out,
                   [](double scale, float value) { return static_cast<float>(scale * value); });
    out[n_factors_] = static_cast<float>(left_biases_[row] / n_samples_);
  };
  write_row(n_users_, prior.intercept.data());

  // `scales` also turn a sum over the samples into a mean, which a covariance needs once and not twice.
  const DenseMatrix<double> basis(covariance_.rows(), size);
  for (std::int64_t at = 0; at < static_cast<std::int64_t>(scales.size()); ++at) {
    basis(at, at) = scales[at] * std::sqrt(n_samples_);
  }
  basis(covariance_.rows() - 1, n_factors_) = 1 / std::sqrt(n_samples_);
  const DenseMatrix<double> axes = in_basis(covariance_, basis, run);
  const std::vector<double> variances = diagonalize(axes, run);
  const DenseMatrix<double> root(size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < size; ++col)
      root(row, col) = axes(col, row) * std::sqrt(std::max(0.0, variances[col]));
  }
  copy_matrix<double, float>(root, all_rows(prior.covariance_root));

  // An item's noise is the variance of its rating by a new user, less the part that the compressed model accounts for.
  const double factor_unit = std::sqrt(unit);
  for_strips(n_items_, size * size / 4, run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    const DenseMatrix<double> design(end - begin, size);
    const DenseMatrix<double> whitened(end - begin, size);
    for (std::int64_t item = begin; item < end; ++item) {
      std::transform(items.row(item), items.row(item) + n_factors_, design.row(item - begin),
                     [&](float value) { return value / factor_unit; });
      design(item - begin, n_factors_) = 1;
    }
    multiply<double, double>(design, root, whitened);
    for (std::int64_t item = begin; item < end; ++item) {
      const double* row = whitened.row(item - begin);
      const double bias = item_biases_[item] / n_samples_;
      const double variance =
          (item_moments_[item] / n_samples_) - std::inner_product(row, row + size, row, bias * bias);
      prior.noise_variances[item] = static_cast<float>(std::max(variance, kMinNoiseVariance));
      if (n_implicit_ > 0) write_row(n_users_ + 1 + item, prior.implicit_terms.row(item));
    }
  });
  return prior;
}

}  // namespace parlearn::detail
