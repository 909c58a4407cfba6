#pragma once
#include <cstdint>
#include <vector>

#include "parlearn/fold.hpp"

namespace parlearn::detail {

/// Folds as row weights, so that none needs a copy of the data.
class FoldWeights {
 public:
  /// With no folds given, `n_runs` runs of consecutive rows are each held out. Sample weights may be empty; they and
  /// the folds must outlive it. Throws std::invalid_argument.
  FoldWeights(const std::vector<Fold>& given, int n_runs, std::int64_t n_rows, Span<const double> sample_weights);

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Each row's sample weight, times how often this side of the fold has it.
  [[nodiscard]] std::vector<double> train(std::int64_t fold) const { return side(fold, false); }
  [[nodiscard]] std::vector<double> test(std::int64_t fold) const { return side(fold, true); }

 private:
  [[nodiscard]] std::vector<double> side(std::int64_t fold, bool is_test) const;

  const std::vector<Fold>& given_;
  std::int64_t n_rows_;
  Span<const double> sample_weights_;
  std::int64_t size_;
};

}  // namespace parlearn::detail
