#pragma once
// The affinity of a history for an item is a weighted sum of terms. It estimates ln(the probability that the item is
// the history's next like, over an average item's probability).
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "recommenders/blend/content_ridge.hpp"

namespace parlearn::detail {

/// Their order is part of the model file. The profile's direction multiplies the third and the fourth.
enum ContentTerm : std::uint8_t {
  kCosineTerm,             ///< The cosine of the item's features with the profile's.
  kRootCosineTerm,         ///< Its square root.
  kDirectionTerm,          ///< The estimated direction, at length 1.
  kWeightedDirectionTerm,  ///< This and the next two are those of ContentEstimates.
  kPopularityTerm,
  kTypicalityTerm,
  kConstantTerm,
  kContentTerms
};

using ContentWeights = std::array<float, kContentTerms>;

/// The prior mean. It lies between the weights fitted on validation splits of Online Retail and citeulike-t.
inline constexpr ContentWeights kDefaultContentWeights{1, 5, 5, 0.5F, -0.5F, -0.3F, -2};

inline float root_cosine(float cosine) { return std::sqrt(std::max(cosine, 0.0F)); }

/// Holds out some of the `known` items, which come in random order, as if they were new, and maximises the softmax
/// likelihood of users' likes among them. A Gaussian prior keeps the result near the default when events are few.
ContentWeights fit_content_weights(const ContentSpace& space, const Csr& events, Span<const std::int32_t> likes,
                                   Span<const std::int32_t> known, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail
