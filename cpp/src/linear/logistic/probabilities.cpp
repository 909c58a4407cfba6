#include "linear/logistic/probabilities.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/memory.hpp"
#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "linear/predictions.hpp"
#include "parlearn/logistic_regression_cv.hpp"

namespace parlearn {
namespace {

// Writes the logarithms of a row's probabilities, less the largest of them, and returns the place of that one.
std::int64_t write_logits(const double* scores, std::int64_t n_classes, bool is_softmax, double* out) {
  if (n_classes == 2) {
    const double margin = is_softmax ? 2 * scores[0] : scores[0];
    out[0] = -0.5 * (std::abs(margin) + margin);
    out[1] = -0.5 * (std::abs(margin) - margin);
    return margin > 0 ? 1 : 0;
  }
  for (std::int64_t at = 0; !is_softmax && at < n_classes; ++at) {
    // Against the rest, it is the log of the sigmoid.
    out[at] = std::min(scores[at], 0.0) - std::log1p(std::exp(-std::abs(scores[at])));
  }
  const double* logits = is_softmax ? scores : out;
  const std::int64_t top = kernels::active().dense->first_largest(logits, n_classes);
  std::transform(logits, logits + n_classes, out, [highest = logits[top]](double logit) { return logit - highest; });
  return top;
}

// A few rows at a time, so that `odds` stays in the cache from one pass to the next.
template <class Real>
void write_rows(MatrixView<double> scores, std::int64_t n_classes, bool is_softmax, bool as_logarithms, Real* out) {
  const std::int64_t most = std::min(scores.rows(), 1 + (1024 / n_classes));
  std::vector<double> odds(most * n_classes);
  std::vector<double> logits;
  std::vector<std::int64_t> tops(most);
  for (std::int64_t first = 0; first < scores.rows(); first += most) {
    const std::int64_t count = std::min(most, scores.rows() - first);
    for (std::int64_t row = 0; row < count; ++row) {
      tops[row] = write_logits(scores.row(first + row), n_classes, is_softmax, &odds[row * n_classes]);
    }
    if (as_logarithms) logits = odds;
    kernels::active().dense->exponentiate(odds.data(), count * n_classes);
    for (std::int64_t row = 0; row < count; ++row, out += n_classes) {
      double* own = &odds[row * n_classes];
      if (as_logarithms) {
        own[tops[row]] = 0;
        const double total = std::log1p(std::reduce(own, own + n_classes));
        for (std::int64_t at = 0; at < n_classes; ++at) out[at] = Real(logits[(row * n_classes) + at] - total);
      } else {
        const double scale = 1 / std::reduce(own, own + n_classes);
        for (std::int64_t at = 0; at < n_classes; ++at) out[at] = Real(scale * own[at]);
      }
    }
  }
}

template <class Model>
std::vector<double> probabilities(const Model& model, const FeatureMatrix& features, const RunContext& context,
                                  bool as_logarithms) {
  const std::int64_t n_classes = model.classes().size();
  const bool is_softmax = model.settings().multi_class == "multinomial";
  detail::require_memory(static_cast<double>(features.rows()) * static_cast<double>(n_classes) * sizeof(double),
                         "the probabilities");
  detail::Run run(context);
  std::vector<double> table = detail::large_zeros(std::max<std::int64_t>(features.rows(), 0) * n_classes, run);
  detail::logistic::write_probabilities(detail::map_of(model), features, is_softmax, as_logarithms, table.data(), run);
  return table;
}

}  // namespace

namespace detail::logistic {

void row_log_probabilities(const double* scores, std::int64_t n_classes, bool is_softmax, double* out) {
  const std::int64_t top = write_logits(scores, n_classes, is_softmax, out);
  double others = 0;
  for (std::int64_t at = 0; at < n_classes; ++at) others += at == top ? 0 : std::exp(out[at]);
  const double total = std::log1p(others);
  for (std::int64_t at = 0; at < n_classes; ++at) out[at] -= total;
}

template <class Real>
bool write_probabilities(const AffineMap& map, const ScoredRows& rows, bool is_softmax, bool as_logarithms, Real* out,
                         Run& run) {
  const std::int64_t n_classes = std::max<std::int64_t>(map.coef.rows, 2);
  return score_strips(map, rows, run, [&](std::int64_t first, MatrixView<double> scores) {
    write_rows(scores, n_classes, is_softmax, as_logarithms, out + (first * n_classes));
  });
}
template bool write_probabilities(const AffineMap&, const ScoredRows&, bool, bool, float*, Run&);
template bool write_probabilities(const AffineMap&, const ScoredRows&, bool, bool, double*, Run&);

}  // namespace detail::logistic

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
