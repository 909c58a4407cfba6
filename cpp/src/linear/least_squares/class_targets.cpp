#include "linear/least_squares/class_targets.hpp"

#include <stdexcept>
#include <utility>

#include "core/memory.hpp"
#include "linear/inputs.hpp"

namespace parlearn::detail::least_squares {

ClassTargets::ClassTargets(LabelTable labels, std::int64_t n_rows, const LinearClassifierExtras& extras, Run& run) {
  if (labels.cols() < 1) throw std::invalid_argument("y has no columns");
  std::vector<std::int64_t> given;
  for (std::int64_t row = 0; row < labels.rows(); ++row) {
    given.insert(given.end(), labels.row(row), labels.row(row) + labels.cols());
  }
  if (labels.cols() > 1) {
    if (extras.class_weight.balanced || !extras.class_weight.by_label.empty()) {
      throw std::invalid_argument("class_weight needs one column of labels; for several, pass sample_weight");
    }
    n_outputs = labels.cols();
    weights = checked_weights(extras.sample_weight, n_rows, run).values;
    for (const std::int64_t label : given) {
      if (label != 0 && label != 1) throw std::invalid_argument("y has several columns, so it must hold only 0 and 1");
      signs.push_back(label == 1 ? 1 : -1);
    }
    return;
  }
  LabeledRows rows = checked_labels(given, n_rows, extras, run);
  n_outputs = rows.n_outputs();
  require_memory(8.0 * static_cast<double>(n_rows) * static_cast<double>(n_outputs), "the classes' targets");
  signs.assign(n_rows * n_outputs, -1);
  for (std::int64_t row = 0; row < n_rows; ++row) {
    const std::int64_t output = rows.codes[row] - (n_outputs == 1 ? 1 : 0);
    if (output >= 0) signs[(row * n_outputs) + output] = 1;
  }
  classes = std::move(rows.classes);
  weights = std::move(rows.weights.values);
}

}  // namespace parlearn::detail::least_squares
