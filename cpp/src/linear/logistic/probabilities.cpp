#include <algorithm>
#include <cmath>

#include "core/memory.hpp"
#include "linear/state.hpp"
#include "parlearn/logistic_regression.hpp"

namespace parlearn {
namespace {

// Writes exp(score) / sum exp(score) over `scores`, or its logarithm.
void normalize(double* scores, std::int64_t count, bool as_logarithms) {
  const std::int64_t top = std::max_element(scores, scores + count) - scores;
  const double highest = scores[top];
  double others = 0;
  for (std::int64_t at = 0; at < count; ++at) {
    const double odds = at == top ? 1 : std::exp(scores[at] - highest);
    if (at != top) others += odds;
    scores[at] = as_logarithms ? scores[at] - highest : odds;
  }
  const double total = as_logarithms ? std::log1p(others) : 1 + others;
  for (std::int64_t at = 0; at < count; ++at) scores[at] = as_logarithms ? scores[at] - total : scores[at] / total;
}

std::vector<double> probabilities(const LogisticRegression& model, const FeatureMatrix& features,
                                  const RunContext& context, bool as_logarithms) {
  const std::int64_t n_classes = model.classes().size();
  const bool is_softmax = model.settings().multi_class == "multinomial";
  detail::require_memory(static_cast<double>(features.rows()) * static_cast<double>(n_classes) * sizeof(double),
                         "the probabilities");
  std::vector<double> table(std::max<std::int64_t>(features.rows(), 0) * n_classes);
  detail::Run run(context);
  const auto take = [&](std::int64_t first, MatrixView<double> scores) {
    for (std::int64_t row = 0; row < scores.rows(); ++row) {
      double* own = &table[(first + row) * n_classes];
      std::copy_n(scores.row(row), scores.cols(), own + (n_classes - scores.cols()));
      if (n_classes == 2 && is_softmax) own[0] = -own[1];
      for (std::int64_t at = 0; n_classes > 2 && !is_softmax && at < n_classes; ++at) {
        own[at] = std::min(own[at], 0.0) - std::log1p(std::exp(-std::abs(own[at])));  // the log of the sigmoid
      }
      normalize(own, n_classes, as_logarithms);
    }
  };
  detail::score_blocks(detail::LinearAccess::state(model), features, run, take);
  return table;
}

}  // namespace

std::vector<double> LogisticRegression::predict_proba(const FeatureMatrix& features, const RunContext& context) const {
  return probabilities(*this, features, context, false);
}

std::vector<double> LogisticRegression::predict_log_proba(const FeatureMatrix& features,
                                                          const RunContext& context) const {
  return probabilities(*this, features, context, true);
}

}  // namespace parlearn
