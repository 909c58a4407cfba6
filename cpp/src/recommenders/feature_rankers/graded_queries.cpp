#include "recommenders/feature_rankers/graded_queries.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/partial_sums.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/feature_rankers/gains.hpp"

namespace parlearn::detail {

RowGroups queries_with_distinct_grades(const QueryDocuments& data, Run& run) {
  check_same_length(data.features.rows(), data.grades.size(), "the rows and the grades");
  check_same_length(data.features.rows(), data.queries.size(), "the rows and the query ids");
  check_finite(data.grades, "the grade");
  const auto has_order = [&](Span<const std::int32_t> rows) {
    return std::any_of(rows.begin(), rows.end(),
                       [&](std::int32_t row) { return data.grades[row] != data.grades[rows[0]]; });
  };
  RowGroups groups = group_by_query(data.queries, has_order, run);
  if (groups.size() == 0) {
    throw std::invalid_argument("no query has two documents with different grades, so there is no order to learn");
  }
  return groups;
}

GradedQueries::GradedQueries(const QueryDocuments& data, RowGroups groups, const std::vector<double>& column_factors,
                             Run& run)
    : n_features_(data.features.cols()),
      groups_(std::move(groups)),
      rows_(data.features, groups_, column_factors, run),
      row_weights_(groups_.rows.size()) {
  run.for_ranges(size(), groups_.grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<double> values;
    for (std::int64_t query = begin; query < end; ++query) {
      values.clear();
      for (const std::int32_t row : groups_[query]) values.push_back(data.grades[row]);
      grades_to_gains(values);
      gains_to_weights(values);
      std::copy(values.begin(), values.end(), row_weights_.begin() + groups_.offsets[query]);
    }
  });
}

double GradedQueries::add_query(std::int32_t query, const double* weights, double* gradient, ListLoss& list,
                                StopPoll& poll) const {
  const std::int64_t first = groups_.offsets[query];
  const std::int64_t length = groups_[query].size();
  list.rival_scores.resize(length);
  list.targets.clear();
  for (std::int64_t place = 0; place < length; ++place) {
    const std::int64_t row = first + place;
    list.rival_scores[place] = rows_.dot(row, weights);
    if (row_weights_[row] != 0) list.targets.push_back({row_weights_[row], list.rival_scores[place], true});
    if (poll.after(rows_.stored(row, row + 1))) return 0;
  }
  const double loss = list.evaluate(length, gradient != nullptr, poll);
  if (gradient == nullptr) return loss;
  const Target* target = list.targets.data();
  for (std::int64_t place = 0; place < length; ++place) {
    const std::int64_t row = first + place;
    const double slope = list.rival_slopes[place] + (row_weights_[row] != 0 ? target++->slope : 0);
    rows_.add_to(gradient, slope, row);
    if (poll.after(rows_.stored(row, row + 1))) break;
  }
  return loss;
}

RankingLoss GradedQueries::loss(std::vector<std::int32_t> queries, Run& run) const {
  RankingLoss loss;
  std::vector<double> costs;
  for (const std::int32_t query : queries) {
    const std::int64_t first = groups_.offsets[query];
    const std::int64_t end = groups_.offsets[query + 1];
    constexpr double kRowCycles = 50;
    double row_cycles = kRowCycles;
    for (std::int64_t row = first; row < end; ++row) {
      loss.total_weight += std::abs(row_weights_[row]);
      if (row_weights_[row] != 0) row_cycles += 2;
    }
    costs.push_back(static_cast<double>(2 * rows_.stored(first, end)) +
                    (static_cast<double>(end - first) * row_cycles));
  }
  const PartialSums parts(n_features_, static_cast<std::int64_t>(costs.size()),
                          [&](std::int64_t task) { return costs[task]; });
  loss.evaluate = [this, &run, parts, queries = std::move(queries)](const std::vector<double>& weights,
                                                                    std::vector<double>* gradient) {
    const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
      ListLoss list;
      StopPoll poll(run, thread);
      double total = 0;
      for (std::int64_t task = begin; task < end && !poll.after(1); ++task) {
        total += add_query(queries[task], weights.data(), sums, list, poll);
      }
      return total;
    };
    return parts.add_up(add_part, gradient != nullptr ? gradient->data() : nullptr, run);
  };
  return loss;
}

}  // namespace parlearn::detail
