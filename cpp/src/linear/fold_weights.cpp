#include "linear/fold_weights.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace parlearn::detail {

FoldWeights::FoldWeights(const std::vector<Fold>& given, int n_runs, std::int64_t n_rows,
                         Span<const double> sample_weights)
    : given_(given),
      n_rows_(n_rows),
      sample_weights_(sample_weights),
      size_(given.empty() ? n_runs : static_cast<std::int64_t>(given.size())) {
  if (given.empty() && n_runs > n_rows) {
    throw std::invalid_argument("cv=" + std::to_string(n_runs) +
                                " needs as many samples, but X has n_samples=" + std::to_string(n_rows));
  }
}

std::vector<double> FoldWeights::side(std::int64_t fold, bool is_test) const {
  const auto refuse = [&](const std::string& fault) {
    throw std::invalid_argument(std::string("the ") + (is_test ? "test" : "training") + " rows of fold " +
                                std::to_string(fold) + " of cv (counting from 0) " + fault);
  };
  std::vector<double> weights(n_rows_, given_.empty() && !is_test ? 1 : 0);
  if (given_.empty()) {
    const auto start = [&](std::int64_t run) { return (run * (n_rows_ / size_)) + std::min(run, n_rows_ % size_); };
    std::fill(weights.begin() + start(fold), weights.begin() + start(fold + 1), is_test ? 1 : 0);
  } else {
    const IndexSpan rows = is_test ? given_[fold].test : given_[fold].train;
    for (std::int64_t i = 0; i < rows.size(); ++i) {
      if (rows[i] < 0 || rows[i] >= n_rows_) refuse("include " + std::to_string(rows[i]) + ", which is out of range");
      ++weights[rows[i]];
    }
  }
  for (std::int64_t row = 0; row < sample_weights_.size(); ++row) weights[row] *= sample_weights_[row];
  if (*std::max_element(weights.begin(), weights.end()) == 0) refuse("are none, or all have a sample_weight of zero");
  return weights;
}

}  // namespace parlearn::detail
