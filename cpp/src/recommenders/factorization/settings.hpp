#pragma once
// From the caller's options to what the solvers take.
#include <cstdint>

#include "parlearn/matrix_factorization.hpp"
#include "recommenders/factorization/problem.hpp"
#include "recommenders/factorization/solver.hpp"

namespace parlearn::detail {

inline constexpr double kDefaultLearningRate = 0.2;

/// What 1 in the solvers' units is in the caller's.
struct Units {
  /// `spread` is the ratings' typical distance from the global bias.
  explicit Units(double spread);

  float rating;
  float factor;  ///< sqrt(rating)
};

inline void scale_row(const float* from, float scale, std::int64_t size, float* to) {
  for (std::int64_t at = 0; at < size; ++at) to[at] = from[at] * scale;
}

/// Throws std::invalid_argument, naming the option, on a value out of range or one that the solver cannot honour.
Method check_options(const MatrixFactorizationOptions& options);

const char* name_of(Method method);

/// Gives the penalties that are still unset their fixed values. `regularization` must be set.
void default_unset_penalties(MatrixFactorizationOptions& options);

/// The objective of settings with no penalty unset.
Objective objective_of(const MatrixFactorizationOptions& settings, Units units);
/// The reverse, up to rounding.
void write_objective(const Objective& objective, Units units, MatrixFactorizationOptions& settings);

}  // namespace parlearn::detail
