#pragma once
// The mean of the samples' predictions, as an ordinary factor model. Factors cannot be averaged, since they rotate from
// sample to sample, so their products are. Each sample is first centred: its mean user and its mean item move into the
// biases and the offset, so that a row of zeros predicts for a typical user or item.
#include <cstdint>
#include <vector>

#include "recommenders/bayesian_mf/fold_in.hpp"
#include "recommenders/bayesian_mf/product_sum.hpp"
#include "recommenders/bayesian_mf/sampler.hpp"

namespace parlearn::detail {

struct CompressedPosterior {
  double offset;  ///< From the mean rating to the global bias.
  FactorModel learned;
  FoldInPrior fold_in_prior;
};

class PosteriorMean {
 public:
  /// The sampler must outlive it.
  PosteriorMean(const RatingSampler& sampler, bool implicit);

  /// Adds the sampler's present state.
  void add_sample(Run& run);
  /// After at least one sample. `unit` is the ratings' deviation.
  [[nodiscard]] CompressedPosterior compress(double unit, Run& run) const;

  /// The rank at which the products are added up. The spare directions let the leading ones change.
  static double working_rank(double n_factors) { return n_factors + 16; }

 private:
  void add_users(const std::vector<float>& mean_user, const std::vector<float>& mean_item, Run& run);
  void add_items(const std::vector<float>& mean_user, const std::vector<float>& mean_item,
                 const std::vector<float>& variances, Run& run);
  void add_covariance(MatrixView<double> transform, const std::vector<float>& mean_item,
                      const std::vector<float>& variances, Run& run);
  [[nodiscard]] FoldInPrior fold_in_prior(const std::vector<double>& scales, const Matrix& items, double unit,
                                          Run& run) const;

  const RatingSampler& sampler_;
  std::int64_t n_factors_;
  std::int64_t n_users_;
  std::int64_t n_items_;
  std::int64_t n_implicit_;
  // All the rest are sums over the samples. The left rows are the users, then their prior's intercept, then its
  // implicit terms. A user's or item's row is scaled by the root of its count, so that the compression favours likely
  // pairs.
  double n_samples_ = 0;
  ProductSum products_;
  Buffer<double> left_biases_;
  Buffer<double> item_biases_;
  double offset_ = 0;
  DenseMatrix<double> covariance_;  // of a new user's left row and bias
  Buffer<double> item_moments_;     // of a rating of the item by a new user: its variance, plus the item's squared bias
};

}  // namespace parlearn::detail
