#include "parlearn/linear_ranker.hpp"

#include <stdexcept>
#include <utility>

#include "core/feature_rows.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/feature_rankers/fields.hpp"
#include "recommenders/feature_rankers/graded_queries.hpp"
#include "recommenders/feature_rankers/state.hpp"
#include "support/random.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr std::int64_t kHeldOutQueries = 1000;

std::vector<Fold> split_queries(const GradedQueries& queries, std::uint64_t seed, Run& run) {
  const std::vector<std::int32_t> places = Random(seed, Stream::kHoldOut).permutation(queries.size());
  std::vector<Fold> folds;
  for (std::int64_t fold = 0; fold < folds_to_use(queries.size(), kHeldOutQueries); ++fold) {
    std::vector<std::int32_t> training;
    std::vector<std::int32_t> held_out;
    for (std::int32_t query = 0; query < queries.size(); ++query) {
      (places[query] % kFolds == fold ? held_out : training).push_back(query);
    }
    folds.push_back({queries.loss(std::move(training), run), queries.loss(std::move(held_out), run)});
  }
  return folds;
}

GradedQueries read_validation(const QueryDocuments& validation, const ColumnScales& scales, Run& run) {
  try {
    check_features(validation.features, static_cast<std::int64_t>(scales.factors.size()), "X", run);
    return {validation, queries_with_distinct_grades(validation, run), scales.factors, run};
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("in the validation data, ") + error.what());
  }
}

}  // namespace

void OptionFields<LinearRankerOptions>::check_resolved(const Options& options) {
  check_penalty_settings(penalty_settings(options));
}

}  // namespace detail

LinearRanker fit_linear_ranker(const QueryDocuments& data, const LinearRankerOptions& options,
                               const RunContext& context, const std::optional<QueryDocuments>& validation) {
  using namespace detail;
  Run run(context);
  check_penalty_settings(penalty_settings(options));
  check_features(data.features, "X", run);
  require_memory_for_weights(static_cast<double>(data.features.cols()), 32 * static_cast<double>(data.features.rows()),
                             "fitting " + std::to_string(data.features.cols()) + " features");
  RowGroups groups = queries_with_distinct_grades(data, run);
  const ColumnScales scales = measure_columns(data.features, groups, run);
  if (!scales.varies()) throw std::invalid_argument("no feature differs between the documents of a query");
  const GradedQueries queries(data, std::move(groups), scales.factors, run);

  PenalizedProblem problem{queries.loss(all_ids(queries.size()), run), scales.variances, std::nullopt,
                           [&] { return split_queries(queries, options.random_state, run); }};
  std::optional<GradedQueries> held_out;
  if (validation) {
    held_out = read_validation(*validation, scales, run);
    problem.validation = held_out->loss(all_ids(held_out->size()), run);
  }
  PenalizedFit fit = fit_penalized(problem, penalty_settings(options), run);

  LinearRankerState model{std::move(fit.weights), options, std::move(fit.record)};
  for (std::size_t col = 0; col < scales.factors.size(); ++col) model.coefficients[col] *= scales.factors[col];
  model.settings.regularization = fit.regularization;
  return RankerAccess::publish(std::move(model));
}

LinearRanker::LinearRanker(std::shared_ptr<const detail::LinearRankerState> state) : state_(std::move(state)) {}

Span<const double> LinearRanker::coefficients() const { return state_->coefficients; }
const LinearRankerOptions& LinearRanker::settings() const { return state_->settings; }
bool LinearRanker::converged() const { return state_->record.converged; }
const std::vector<Progress>& LinearRanker::history() const { return state_->record.history; }

std::vector<double> LinearRanker::predict(const FeatureMatrix& features, const RunContext& context) const {
  detail::Run run(context);
  const Span<const double> weights = coefficients();
  detail::check_features(features, weights.size(), "X", run);
  detail::require_memory(static_cast<double>(features.rows()) * sizeof(double), "the scores");
  std::vector<double> scores(features.rows());
  const std::int64_t grain = detail::feature_grain(features);
  run.for_ranges(features.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    detail::RowReader reader(features);
    for (std::int64_t row = begin; row < end; ++row) {
      double score = 0;
      reader.for_each(row, [&](std::int64_t col, double value) { score += value * weights[col]; });
      scores[row] = score;
    }
  });
  return scores;
}

}  // namespace parlearn
