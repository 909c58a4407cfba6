#pragma once
#include <array>
#include <cstdint>

#include "recommenders/factorization/problem.hpp"
#include "recommenders/factorization/settings.hpp"

namespace parlearn::detail {

/// Coordinates for the penalties in which the best value of each hardly depends on the others.
enum PenaltyAxis : std::uint8_t {
  kStrength,      ///< log2 of the factor penalty of a row of typical size, over the root of that size.
  kExponent,      ///< Tilts the penalty about that typical row.
  kBiasStrength,  ///< log2 of the bias penalty of a row with few ratings.
};
using Point = std::array<double, 3>;

/// Maps points to settings, keeping whatever the caller fixed, and makes the first guess.
class PenaltySpace {
 public:
  PenaltySpace(const Problem& problem, MatrixFactorizationOptions options, Units units, Run& run);

  /// The penalties that suit noise of this deviation, in the solvers' units.
  [[nodiscard]] Point guess(double noise) const;

  /// The deviation that the baseline leaves, which bounds the noise.
  [[nodiscard]] double baseline_noise() const { return baseline_noise_; }

  /// The options with the point's penalties, for data `growth` times the problem's size.
  [[nodiscard]] MatrixFactorizationOptions settings(const Point& point, double growth = 1) const;

 private:
  MatrixFactorizationOptions options_;
  Units units_;
  double typical_count_;
  double noise_norm_;
  double bias_variance_;
  double baseline_noise_;
};

}  // namespace parlearn::detail
