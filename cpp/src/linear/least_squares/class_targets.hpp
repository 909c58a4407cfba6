#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/least_squares.hpp"

namespace parlearn::detail::least_squares {

/// Labels as a regression's targets: 1 in a class's own column, and -1 in the others. Two classes share one column.
struct ClassTargets {
  /// Checks the labels and weights.
  ClassTargets(LabelTable labels, std::int64_t n_rows, const LinearClassifierExtras& extras, Run& run);

  [[nodiscard]] Targets targets() const {
    return MatrixView<const double>(signs.data(), static_cast<std::int64_t>(signs.size()) / n_outputs, n_outputs);
  }

  std::vector<std::int64_t> classes;  ///< Empty for several columns of labels.
  std::int64_t n_outputs = 0;
  std::vector<double> signs;
  std::vector<double> weights;  ///< Each row's sample weight times its class's; empty for all 1.
};

}  // namespace parlearn::detail::least_squares
