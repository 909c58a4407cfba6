#include "linear/margins.hpp"

namespace parlearn::detail {

void MarginProblem::score(const std::vector<double>& weights, std::vector<double>& scores, Run& run) const {
  scores.resize(n_rows());
  rows.multiply(weights.data(), scores.data(), run);
  const double intercept = constant * weights.back();
  for_elements(n_rows(), run, [&](std::int64_t row) { scores[row] += intercept; });
}

void MarginProblem::combine(const std::vector<double>& duals, std::vector<double>& sums, Run& run) const {
  sums.resize(n_weights());
  rows.multiply_transposed(duals.data(), sums.data(), run);
  sums.back() = constant * sum_elements(n_rows(), run, [&](std::int64_t row) { return duals[row]; });
}

std::vector<double> MarginProblem::column_squares(Run& run) const {
  std::vector<double> costs(n_rows());
  const double total = sum_elements(n_rows(), run, [&](std::int64_t row) { return costs[row] = cost(row); });
  std::vector<double> squares(n_weights());
  if (total == 0) return squares;
  const ColumnMoments moments = rows.moments(costs, run);
  for_elements(rows.cols(), run, [&](std::int64_t col) {
    squares[col] = total * (moments.variances[col] + (moments.means[col] * moments.means[col]));
  });
  squares.back() = total * constant * constant;
  return squares;
}

MarginProblem MarginProblem::subset(const std::vector<std::int32_t>& chosen) const {
  MarginProblem part{rows.subset(chosen), constant, loss, std::vector<double>(chosen.size())};
  for (std::size_t at = 0; at < chosen.size(); ++at) part.signed_costs[at] = signed_costs[chosen[at]];
  return part;
}

double dot_elements(const std::vector<double>& left, const std::vector<double>& right, Run& run) {
  return sum_elements(static_cast<std::int64_t>(left.size()), run,
                      [&](std::int64_t at) { return left[at] * right[at]; });
}

void add_elements(double scale, const std::vector<double>& from, std::vector<double>& to, Run& run) {
  for_elements(static_cast<std::int64_t>(to.size()), run, [&](std::int64_t at) { to[at] += scale * from[at]; });
}

}  // namespace parlearn::detail
