#include "linear/logistic/probabilities.hpp"

#include <algorithm>
#include <cmath>

#include "core/memory.hpp"
#include "linear/state.hpp"
#include "parlearn/logistic_regression_cv.hpp"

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

template <class Model>
std::vector<double> probabilities(const Model& model, const FeatureMatrix& features, const RunContext& context,
                                  bool as_logarithms) {
  const std::int64_t n_classes = model.classes().size();
  const bool is_softmax = model.settings().multi_class == "multinomial";
  detail::require_memory(static_cast<double>(features.rows()) * static_cast<double>(n_classes) * sizeof(double),
                         "the probabilities");
  std::vector<double> table(std::max<std::int64_t>(features.rows(), 0) * n_classes);
  detail::Run run(context);
  const auto take = [&](std::int64_t first, MatrixView<double> scores) {
    for (std::int64_t row = 0; row < scores.rows(); ++row) {
      detail::logistic::row_probabilities(scores.row(row), n_classes, is_softmax, as_logarithms,
                                          &table[(first + row) * n_classes]);
    }
  };
  detail::score_blocks(detail::LinearAccess::state(model), features, run, take);
  return table;
}

}  // namespace

void detail::logistic::row_probabilities(const double* scores, std::int64_t n_classes, bool is_softmax,
                                         bool as_logarithms, double* out) {
  if (n_classes == 2) {
    out[0] = is_softmax ? -scores[0] : 0;
    out[1] = scores[0];
  }
  for (std::int64_t at = 0; n_classes > 2 && at < n_classes; ++at) {
    // Against the rest, it is the log of the sigmoid.
    out[at] = is_softmax ? scores[at] : std::min(scores[at], 0.0) - std::log1p(std::exp(-std::abs(scores[at])));
  }
  normalize(out, n_classes, as_logarithms);
}

std::vector<double> LogisticRegression::predict_proba(const FeatureMatrix& features, const RunContext& context) const {
  return probabilities(*this, features, context, false);
}

std::vector<double> LogisticRegression::predict_log_proba(const FeatureMatrix& features,
                                                          const RunContext& context) const {
  return probabilities(*this, features, context, true);
}

std::vector<double> LogisticRegressionCV::predict_proba(const FeatureMatrix& features,
                                                        const RunContext& context) const {
  return probabilities(*this, features, context, false);
}

std::vector<double> LogisticRegressionCV::predict_log_proba(const FeatureMatrix& features,
                                                            const RunContext& context) const {
  return probabilities(*this, features, context, true);
}

}  // namespace parlearn
