#pragma once
#include <string>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

/// The normal prior of a new user's factors and bias, in that order, and the noise of that user's ratings. They are in
/// the compressed model's basis, for ratings divided by `unit` and factors divided by its root.
struct FoldInPrior {
  double unit = 1;
  Buffer<float> intercept;
  /// A row for each item, or none. The prior mean adds those of the rated items, over the root of their number.
  Matrix implicit_terms;
  Matrix covariance_root;  ///< F, where the covariance is F F'.
  /// Of a rating of each item about the model's score. That includes what is uncertain about the item.
  Buffer<float> noise_variances;
};

/// The posterior mean of a user with these ratings. Items with no training rating are passed over.
FoldedUser posterior_user(const FoldInPrior& prior, const FactorSide& items, const ModelSide& trained,
                          EventRow ratings);

/// The same prior for more items, of which nothing is known.
FoldInPrior with_more_items(const FoldInPrior& prior, std::int64_t n_items);

void add_fold_in_prior(ContainerWriter& file, const std::string& prefix, const FoldInPrior& prior);
FoldInPrior read_fold_in_prior(const ContainerReader& file, const std::string& prefix, const Matrix& items,
                               bool implicit);

}  // namespace parlearn::detail
