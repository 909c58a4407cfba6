#pragma once
#include <cstdint>

#include "linalg/lanczos/sparse_operator.hpp"

namespace parlearn::detail::lanczos {

struct Interval {
  double low = 0;
  double high = 0;

  [[nodiscard]] double width() const { return high - low; }
};

/// What is known of where a matrix's eigenvalues lie. Each interval holds the next.
struct SpectrumBounds {
  Interval gershgorin;  ///< By Gershgorin's theorem.
  Interval estimated;   ///< Holds them all, unless the estimate was unlucky.
  Interval ritz_range;  ///< There are eigenvalues at or beyond both its ends.
};

/// Takes a few Lanczos steps with a single vector (Zhou and Li, 2011).
SpectrumBounds estimate_spectrum(const SparseOperator& matrix, std::uint64_t seed, Run& run);

}  // namespace parlearn::detail::lanczos
