#pragma once
#include <cstdint>
#include <vector>

#include "linear/lasso/column_space.hpp"
#include "linear/lasso/optimality.hpp"
#include "linear/lasso/support_factor.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// The elastic net over a few features, with the rest held at zero. Sweeps of coordinate descent find the signs; while
/// those hold, the objective is a quadratic, which conjugate gradients minimise. Every move lowers the objective.
class WorkingSet {
 public:
  /// It must reach `needed`, and goes on to `wanted` while that comes cheaply. Both are of Optimality::error().
  struct Goal {
    double needed = 0;
    double wanted = 0;
    int max_sweeps = 0;
    double max_passes = 0;  ///< Over all its columns. It returns after the first sweep that ends beyond this.
  };

  /// The coordinates' correlations and the image are those of the residuals.
  WorkingSet(const ColumnSpace& space, CoordinateList coordinates, std::vector<double> image,
             const ElasticPenalty& penalty, const SquareSums& squares, Run& run);

  /// Lets Newton's method use a factor of the Gram matrix, which must be the space.
  void allow_factor(SupportFactor& factor, const GramSpace& gram);
  /// Moves to the best point along the coordinates' steps.
  void extrapolate();
  /// Returns the number of sweeps, which go in a random order if there is a generator.
  int solve(const Goal& goal, Random* random);

  [[nodiscard]] const CoordinateList& coordinates() const { return coordinates_; }
  [[nodiscard]] double passes() const { return work_ / stored_; }

 private:
  [[nodiscard]] double error_of(const CoordinateList& columns) const;
  [[nodiscard]] bool is_factor_worthwhile() const;
  void sweep(Random* random);
  double newton(double goal, bool factored);
  bool search(CoordinateList& columns);

  const ColumnSpace& space_;
  CoordinateList coordinates_;
  std::vector<double> image_;
  std::vector<double> step_image_;
  ElasticPenalty penalty_;
  SquareSums squares_;
  Run& run_;
  SupportFactor* factor_ = nullptr;
  const GramSpace* gram_ = nullptr;
  double stored_;
  double work_ = 0;  // values read
};

}  // namespace parlearn::detail
