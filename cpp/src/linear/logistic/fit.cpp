#include "linear/logistic/fit.hpp"

#include <stdexcept>
#include <string_view>

#include "core/agreement.hpp"
#include "linear/logistic/trainer.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace logistic {
namespace {

template <class Values>
std::string fingerprint(const Values& values) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  return "fingerprint " + std::to_string(std::hash<std::string_view>()(bytes));
}

}  // namespace
}  // namespace logistic

void OptionFields<LogisticRegressionOptions>::check_resolved(const Options& options) {
  logistic::check_options(options);
  if (options.multi_class == "auto") throw std::invalid_argument("multi_class has not been chosen");
}

LogisticRegression fit_logistic_part(Transport* transport, const FeatureMatrix& features,
                                     Span<const std::int64_t> labels, const LogisticRegressionOptions& options,
                                     const RunContext& context, const LinearClassifierExtras& extras) {
  Run run(context, transport);
  Ranks& ranks = run.ranks();
  LogisticRegressionOptions settings = options;
  LinearState state;
  ranks.collective_scope("fit_logistic_regression", [&] {
    logistic::check_options(options);
    require_same_fields(options, ranks);
    const FeatureMatrix part = check_local_rows(features, "X", run);
    require_vectors(part, 6);
    check_not_vanishing(part, run);
    const bool is_warm = extras.coef.rows() > 0 || !extras.intercept.empty();
    ranks.require_same("warm_start", option_text(is_warm));
    const LabeledRows rows = checked_labels(labels, part.rows(), extras, run);
    state = starting_state(rows.n_outputs(), part.cols(), extras, run);
    if (is_warm)
      ranks.require_same("the start", logistic::fingerprint(state.coef) + logistic::fingerprint(state.intercept));
    settings.multi_class = logistic::resolve_multi_class(options, rows.n_classes());
    logistic::train(part, rows, settings, is_warm, state, run);
  });
  return LinearAccess::publish<LogisticRegression>(std::move(state), std::move(settings));
}

}  // namespace detail

LogisticRegression fit_logistic_regression(const FeatureMatrix& features, Span<const std::int64_t> labels,
                                           const LogisticRegressionOptions& options, const RunContext& context,
                                           const LinearClassifierExtras& extras) {
  return detail::fit_logistic_part(nullptr, features, labels, options, context, extras);
}

}  // namespace parlearn
