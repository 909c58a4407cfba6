#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "parlearn/linear_ranker.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/feature_rankers/gains.hpp"
#include "recommenders/feature_rankers/row_groups.hpp"

namespace parlearn {
namespace {

double query_ndcg(Span<const std::int32_t> rows, RealSpan grades, RealSpan scores, std::int64_t k) {
  std::vector<std::pair<double, double>> ranked;
  ranked.reserve(rows.size());
  for (const std::int32_t row : rows) ranked.emplace_back(-scores[row], std::max(grades[row], 0.0));
  std::sort(ranked.begin(), ranked.end());
  std::vector<double> gains(ranked.size());
  std::transform(ranked.begin(), ranked.end(), gains.begin(), [](const auto& entry) { return entry.second; });
  detail::grades_to_gains(gains);
  return detail::dcg(gains, k) / detail::ideal_dcg(gains, k);
}

}  // namespace

double ndcg_score(RealSpan grades, RealSpan scores, Span<const std::int64_t> queries, std::int64_t k,
                  const RunContext& context) {
  detail::Run run(context);
  detail::check_list_length(k, "k");
  detail::check_same_length(grades.size(), scores.size(), "the grades and the scores");
  detail::check_same_length(grades.size(), queries.size(), "the grades and the query ids");
  detail::check_finite(grades, "the grade");
  detail::check_finite(scores, "the score");
  const auto has_relevant = [&](Span<const std::int32_t> rows) {
    return std::any_of(rows.begin(), rows.end(), [&](std::int32_t row) { return grades[row] > 0; });
  };
  const detail::RowGroups groups = detail::group_by_query(queries, has_relevant, run);
  if (groups.size() == 0) throw std::invalid_argument("no grade is above 0, so NDCG is not defined");
  std::vector<double> each(groups.size());
  run.for_ranges(groups.size(), groups.grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t group = begin; group < end; ++group) each[group] = query_ndcg(groups[group], grades, scores, k);
  });
  return std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(groups.size());
}

}  // namespace parlearn
