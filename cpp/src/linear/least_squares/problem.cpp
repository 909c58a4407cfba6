#include "linear/least_squares/problem.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/feature_rows.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail::least_squares {
namespace {

std::vector<TargetGroup> groups_of(const std::vector<double>& alphas) {
  std::map<double, std::vector<std::int64_t>> members;
  for (std::size_t target = 0; target < alphas.size(); ++target) {
    members[alphas[target]].push_back(static_cast<std::int64_t>(target));
  }
  std::vector<TargetGroup> groups;
  groups.reserve(members.size());
  for (auto& [alpha, targets] : members) groups.push_back({alpha, std::move(targets)});
  return groups;
}

// No value is further from its column's mean than the root of the column's sum of squares. NaN fails the test too.
// Moments are found from differences to the first row, so they may mean nothing if that row is itself out of range.
bool bound_the_values(const ColumnMoments& moments, const FeatureMatrix& features) {
  bool holds = true;
  RowReader(features).for_each(0, [&](std::int64_t col, double first) {
    const double most = std::abs(moments.means[col]) + std::sqrt(moments.weight * moments.variances[col]);
    holds = holds && most + std::abs(first) < kMaxValue;
  });
  return holds;
}

}  // namespace

Problem::Problem(const FeatureMatrix& features, MatrixView<const double> given, RealSpan sample_weight, Request request,
                 Run& run)
    : Request(std::move(request)), data(features), groups(groups_of(alphas)), targets_(given) {
  // Without weights, the moments of dense data vouch for its values, which saves a pass.
  const bool checks_later = !data.is_sparse() && sample_weight.empty() && std::min(rows(), cols()) > 0 &&
                            std::max(rows(), cols()) < (1 << 30);
  if (!checks_later) check_features(features, "X", run);
  // Those of the targets do likewise.
  if (!checks_later || given.rows() != features.rows() || given.cols() < 1) check_targets(given, features.rows());
  require_vectors(features, 0);
  weights = checked_weights(sample_weight, features.rows(), run).values;
  if (std::find(weights.begin(), weights.end(), 0) != weights.end()) {
    std::vector<std::int32_t> kept;
    for (std::int32_t row = 0; row < features.rows(); ++row) {
      if (weights[row] > 0) kept.push_back(row);
    }
    weights.erase(std::remove(weights.begin(), weights.end(), 0), weights.end());
    data = data.subset(std::move(kept));
  }
  ColumnMoments moments = data.moments(weights, run);
  if (checks_later && !bound_the_values(moments, features)) check_features(features, "X", run);
  check_not_vanishing(features, run);
  total_weight_ = moments.weight;
  means = std::move(moments.means);
  squares = std::move(moments.variances);
  for (std::int64_t col = 0; col < cols(); ++col) {
    squares[col] = total_weight_ * (squares[col] + (fit_intercept ? 0 : means[col] * means[col]));
  }
  if (fit_intercept) data = data.centered(means);
  measure_targets(run);
}

void Problem::set_alphas(std::vector<double> for_each_target) {
  alphas = std::move(for_each_target);
  groups = groups_of(alphas);
}

void Problem::measure_targets(Run& run) {
  DataMatrix all{FeatureMatrix(targets_)};
  if (data.row_numbers() != nullptr) all = all.subset({data.row_numbers(), data.row_numbers() + rows()});
  const ColumnMoments moments = all.moments(weights, run);
  if (!bound_the_values(moments, all.features())) check_targets(targets_, targets_.rows());
  for (std::int64_t which = 0; which < n_targets(); ++which) {
    const double mean = moments.means[which];
    target_means.push_back(fit_intercept ? mean : 0);
    target_sizes.push_back(std::hypot(std::sqrt(moments.variances[which]), fit_intercept ? 0 : mean));
  }
}

std::vector<double> Problem::noise(bool counts_storage) const {
  constexpr double kDouble = std::numeric_limits<double>::epsilon();
  constexpr double kMaxNoiseFraction = 1e-6;  // a column that varies is never noise by itself, however large its offset
  const double storage = counts_storage && data.holds_floats() ? std::numeric_limits<float>::epsilon() : kDouble;
  const double sums = 4 * kDouble * (std::sqrt(static_cast<double>(rows())) + std::sqrt(static_cast<double>(cols())));
  std::vector<double> sizes(cols());
  for (std::int64_t col = 0; col < cols(); ++col) {
    const double length = std::sqrt(squares[col]);
    const double stored = std::sqrt(squares[col] + (fit_intercept ? total_weight_ * means[col] * means[col] : 0));
    sizes[col] = std::min(kMaxNoiseFraction * length, (sums * length) + (8 * storage * stored));
  }
  return sizes;
}

void Problem::write_rows(std::int64_t begin, std::int64_t end, double* to, std::int64_t row_step,
                         std::int64_t col_step) const {
  RowReader reader(data.features());
  const double* center = data.center();
  for (std::int64_t row = begin; row < end; ++row, to += row_step) {
    const double scale = root_weight(row);
    const auto write = [=](std::int64_t col, double value) {
      to[col * col_step] = scale * (center != nullptr ? value - center[col] : value);
    };
    for (std::int64_t col = 0; data.is_sparse() && col < cols(); ++col) write(col, 0);
    reader.for_each(stored_row(row), write);
  }
}

void Problem::multiply_by_gram(MatrixView<const double> in, MatrixView<double> out, Run& run) const {
  const ScoreStep<double> weigh = [&](std::int64_t begin, std::int64_t end, MatrixView<double> scores, int) {
    for (std::int64_t row = begin; row < end && !weights.empty(); ++row) {
      for (std::int64_t at = 0; at < scores.cols(); ++at) scores(row - begin, at) *= weights[row];
    }
    return 0.0;
  };
  data.round_trip<double>(in, weigh, out, run);
}

double Problem::descent(const TargetGroup& group, MatrixView<const double> coef, MatrixView<double> out,
                        Run& run) const {
  const ScoreStep<double> to_residuals = [&](std::int64_t begin, std::int64_t end, MatrixView<double> scores, int) {
    double loss = 0;
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t at = 0; at < group.size(); ++at) {
        const double residual = target(row, group.targets[at]) - scores(row - begin, at);
        scores(row - begin, at) = weight(row) * residual;
        loss += weight(row) * residual * residual;
      }
    }
    return loss;
  };
  double objective = data.round_trip<double>(coef, to_residuals, out, run);
  for (std::int64_t col = 0; col < cols(); ++col) {
    for (std::int64_t at = 0; at < group.size(); ++at) {
      out(col, at) = squares[col] > 0 ? out(col, at) - (group.alpha * coef(col, at)) : 0;
      objective += group.alpha * coef(col, at) * coef(col, at);
    }
  }
  return objective;
}

}  // namespace parlearn::detail::least_squares
