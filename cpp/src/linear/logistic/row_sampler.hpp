#pragma once
#include "linear/logistic/design.hpp"

namespace parlearn::detail::logistic {

struct RowSample {
  std::vector<std::int32_t> rows;
  Vector factors;  ///< How many rows each stands for.
};

/// Draws rows to estimate X' diag(weights) X. A row's chance goes with its weight times its squared norm once every
/// feature is scaled alike, so that rows with rare features are kept.
class RowSampler {
 public:
  explicit RowSampler(const Design& design) : design_(design) {}

  /// Systematic sampling of `draws` rows among all ranks, which gives fewer since none is taken twice. Infinitely many
  /// draws give every row that has weight. Collective.
  RowSample draw(const Vector& weights, double draws, Run& run);

 private:
  void measure_rows(Run& run);

  const Design& design_;
  Vector row_norms_;
};

}  // namespace parlearn::detail::logistic
