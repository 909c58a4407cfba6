#include "evaluation.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/evaluate_shard.hpp"

namespace parlearn::bindings {
namespace {

using namespace py::literals;

template <class Scores>
py::dict list_metrics(const Scores& scores) {
  return py::dict("precision"_a = scores.precision, "recall"_a = scores.recall, "ndcg"_a = scores.ndcg,
                  "map"_a = scores.map, "hit_rate"_a = scores.hit_rate, "mrr"_a = scores.mrr);
}

// Group is Evaluation or GroupEvaluation.
template <class Group>
py::dict group_metrics(const Group& group) {
  const py::dict means;
  const py::dict errors;
  const auto add = [&](const char* row, const py::dict& mean, const py::dict& error) {
    means.attr("setdefault")(row, py::dict()).attr("update")(mean);
    errors.attr("setdefault")(row, py::dict()).attr("update")(error);
  };
  const auto add_ratings = [&](const char* row, const RatingErrors& ratings) {
    add(row, py::dict("rmse"_a = ratings.rmse, "mae"_a = ratings.mae),
        py::dict("rmse"_a = ratings.rmse_standard_error, "mae"_a = ratings.mae_standard_error));
  };
  const auto add_lists = [&](const char* row, const RankingMetrics& metrics) {
    add(row, py::dict(**list_metrics(metrics), "coverage"_a = metrics.coverage), list_metrics(metrics.standard_errors));
  };
  if (group.ratings) {
    add_ratings("model", group.ratings->model);
    add_ratings("mean", group.ratings->mean);
    add_ratings("biases", group.ratings->biases);
  }
  add_lists("model", group.ranking);
  add_lists("popularity", group.popularity);
  if (group.recent_popularity) add_lists("recent_popularity", *group.recent_popularity);
  return py::dict("means"_a = means, "standard_errors"_a = errors, "n_ranked_users"_a = group.n_ranked_users,
                  "unlisted_users"_a = group.unlisted_users);
}

template <class User, class Field>
Array<double> column_of(const std::vector<User>& users, Field User::* field) {
  std::vector<double> column;
  column.reserve(users.size());
  for (const User& user : users) column.push_back(user.*field);
  return to_array(std::move(column));
}

py::tuple user_columns(detail::PerUserMetrics&& figures) {
  using detail::ErrorSums;
  using detail::ListMetrics;
  const py::dict lists;
  for (const auto& [row, users] : figures.lists) {
    lists[row.c_str()] =
        py::dict("precision"_a = column_of(users, &ListMetrics::precision),
                 "recall"_a = column_of(users, &ListMetrics::recall), "ndcg"_a = column_of(users, &ListMetrics::ndcg),
                 "map"_a = column_of(users, &ListMetrics::map), "hit_rate"_a = column_of(users, &ListMetrics::hit_rate),
                 "mrr"_a = column_of(users, &ListMetrics::mrr), "is_cold"_a = column_of(users, &ListMetrics::is_cold));
  }
  const py::dict errors;
  for (const auto& [row, users] : figures.errors) {
    errors[row.c_str()] = py::dict(
        "squared"_a = column_of(users, &ErrorSums::squared), "absolute"_a = column_of(users, &ErrorSums::absolute),
        "count"_a = column_of(users, &ErrorSums::count), "is_cold"_a = column_of(users, &ErrorSums::is_cold));
  }
  return py::make_tuple(to_array(std::move(figures.ranked_rows)), lists, errors);
}

py::dict score(const Recommender& model, const HeldInteractions& test, const py::tuple& fields, bool by_user,
               int n_jobs) {
  const EvaluateOptions options = to_evaluate_options(fields);
  const RunContext context = make_context(n_jobs);
  detail::PerUserMetrics users;
  py::dict figures = to_dict(without_gil([&] {
    if (!by_user) return evaluate(model, test.data, options, context);
    detail::Run run(context);
    return detail::evaluate_shard(detail::RecommenderAccess::state(model), test.data, options, run, &users);
  }));
  if (by_user) figures["by_user"] = user_columns(std::move(users));
  return figures;
}

py::dict score_lists(const HeldInteractions& lists, const HeldInteractions& train, const HeldInteractions& test,
                     const py::tuple& fields, int n_jobs) {
  const EvaluateOptions options = to_evaluate_options(fields);
  const RunContext context = make_context(n_jobs);
  return to_dict(without_gil([&] { return evaluate_lists(lists.data, train.data, test.data, options, context); }));
}

py::tuple pooled_mean(const Array<double>& sums, const Array<double>& counts, bool takes_root) {
  const Span<const double> sum = span_of(sums);
  const Span<const double> count = span_of(counts);
  detail::check_same_length(sum.size(), count.size(), "sums and counts");
  detail::Ranks alone(nullptr);
  detail::Estimate estimate = detail::mean_over_users(
      sum.size(), [&](std::int64_t user) { return detail::UserTotal{sum[user], count[user]}; }, alone);
  if (takes_root) estimate = detail::sqrt_estimate(estimate);
  return py::make_tuple(estimate.mean, estimate.standard_error);
}

}  // namespace

EvaluateOptions to_evaluate_options(const py::tuple& fields) {
  return {fields[0].cast<std::int64_t>(), fields[1].cast<std::optional<double>>(), fields[2].cast<bool>(),
          fields[3].cast<bool>()};
}

py::dict to_dict(const Evaluation& result) {
  py::object window = py::none();
  if (const std::optional<TimeWindow>& recent = result.recent_window) {
    window = py::make_tuple(recent->start, recent->end, recent->kind == TimeKind::kDates);
  }
  return py::dict("n_events"_a = result.n_events, "unknown_users"_a = result.unknown_users,
                  "unknown_items"_a = result.unknown_items, "seen_pairs"_a = result.seen_pairs,
                  "n_training_pairs"_a = result.n_training_pairs, "recent_window"_a = window,
                  "all"_a = group_metrics(result), "known"_a = group_metrics(result.known),
                  "cold"_a = group_metrics(result.cold));
}

void bind_evaluation(py::module_& module) {
  module.def("evaluate", &score);
  module.def("evaluate_lists", &score_lists);
  module.def("mean_over_users", &pooled_mean);
}

}  // namespace parlearn::bindings
