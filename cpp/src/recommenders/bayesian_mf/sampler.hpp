#pragma once
// The Gibbs sampler of Bayesian matrix factorisation (Salakhutdinov and Mnih, 2008), one coordinate at a time
// (Freudenthaler, Schmidt-Thieme and Rendle, 2011). It works on ratings of mean 0 and variance 1:
//   rating ~ Normal(b_u + c_i + w_u.h_i, 1 / rating precision),   with the priors of row_prior.hpp.
#include <cstdint>
#include <vector>

#include "parlearn/bayesian_mf.hpp"
#include "recommenders/bayesian_mf/row_prior.hpp"

namespace parlearn::detail {

/// The users' half of the sampler's state, or the items'. A row without ratings stays 0.
struct SampledSide {
  SampledSide(const Csr& by_row, const Csr& by_partner, const BayesianMfOptions& options);

  const Csr& ratings;
  std::vector<std::int32_t> tasks;
  Side rows;
  RowPrior prior;
};

class RatingSampler {
 public:
  /// `by_user` holds ratings less their mean, and must outlive it. `unit` is their deviation.
  /// For `start_threshold`, see spectral_start.hpp.
  RatingSampler(const Csr& by_user, const Baseline& baseline, double unit, double start_threshold,
                const BayesianMfOptions& options, Run& run);

  /// Draws everything once. Returns the mean squared error of the new sample.
  double sweep(Run& run);

  [[nodiscard]] const SampledSide& users() const { return users_; }
  [[nodiscard]] const SampledSide& items() const { return items_; }
  /// The means of the conditionals that the users' coordinates were last drawn from. Their products with the items have
  /// the same expectation as the draws' products, and less variance (Rao-Blackwellisation).
  [[nodiscard]] const Side& expected_users() const { return expected_users_; }
  [[nodiscard]] double rating_precision() const { return rating_precision_; }

 private:
  /// Given `expected`, it fills that and returns the squared error after the draws.
  double draw_rows(SampledSide& side, const Side& partners, Side* expected, Run& run);
  void draw_priors(Run& run);
  /// Calls visit(side, block, random, thread) in parallel, for each block of both priors.
  template <class Visit>
  void for_each_block(Run& run, const Visit& visit);
  /// The stream of one task in the present step.
  [[nodiscard]] Random stream(std::int64_t task) const;
  [[nodiscard]] float relaxation() const;

  Csr by_item_;
  SampledSide users_;
  SampledSide items_;
  Side expected_users_;
  float to_unit_;
  std::uint64_t seed_;
  std::uint64_t step_ = 0;
  int n_sweeps_ = 0;
  double rating_precision_ = 1;
};

}  // namespace parlearn::detail
