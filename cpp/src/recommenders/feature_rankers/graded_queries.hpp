#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/linear_ranker.hpp"
#include "recommenders/feature_rankers/list_loss.hpp"
#include "recommenders/feature_rankers/penalized_fit.hpp"
#include "recommenders/feature_rankers/row_groups.hpp"
#include "recommenders/feature_rankers/standardized_rows.hpp"

namespace parlearn::detail {

/// Checks the lengths and the grades, and groups the rows of the queries that have two different grades.
/// Throws std::invalid_argument if there is none.
RowGroups queries_with_distinct_grades(const QueryDocuments& data, Run& run);

/// Queries as LinearRanker trains on them: standardised rows, each with its weight in the loss.
class GradedQueries {
 public:
  GradedQueries(const QueryDocuments& data, RowGroups groups, const std::vector<double>& column_factors, Run& run);

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(groups_.size()); }

  /// The loss on some of the queries. It refers to this object, and to the run.
  [[nodiscard]] RankingLoss loss(std::vector<std::int32_t> queries, Run& run) const;

 private:
  double add_query(std::int32_t query, const double* weights, double* gradient, ListLoss& list, StopPoll& poll) const;

  std::int64_t n_features_;
  RowGroups groups_;
  StandardizedRows rows_;
  std::vector<double> row_weights_;
};

}  // namespace parlearn::detail
