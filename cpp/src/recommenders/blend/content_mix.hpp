#pragma once
// The affinity of a history for an item is a weighted sum of terms. It estimates ln(the chance that the item is the
// history's next like, over an average item's chance).
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "recommenders/blend/content_ridge.hpp"

namespace parlearn::detail {

/// Their order is part of the model file. The profile's direction multiplies the third and the fourth.
enum ContentTerm : std::uint8_t {
  kCosineTerm,
  kRootCosineTerm,
  kDirectionTerm,  ///< The estimated direction, at length 1.
  kAppealTerm,
  kPopularityTerm,
  kCommonnessTerm,
  kConstantTerm,
  kContentTerms
};

using ContentMix = std::array<float, kContentTerms>;

/// Between the mixes that validation cuts of Online Retail and citeulike-t chose.
inline constexpr ContentMix kUsualContentMix{1, 5, 5, 0.5F, -0.5F, -0.3F, -2};

inline float root_cosine(float cosine) { return std::sqrt(std::max(cosine, 0.0F)); }

/// Treats some of the `known` items, which come in random order, as new, and finds the mix under which users' likes
/// among them are likeliest. With few events it stays near the usual one.
ContentMix choose_content_mix(const ContentSpace& space, const Csr& events, Span<const std::int32_t> likes,
                              Span<const std::int32_t> known, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail
