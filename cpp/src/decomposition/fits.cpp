// PCA and TruncatedSVD, from the singular vectors of the centred and of the plain rows.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "core/agreement.hpp"
#include "core/feature_rows.hpp"
#include "decomposition/centered_rows.hpp"
#include "decomposition/decomposition.hpp"
#include "decomposition/minka.hpp"
#include "decomposition/svd/singular_vectors.hpp"
#include "support/option_checks.hpp"
#include "support/value_limits.hpp"

namespace parlearn {
namespace detail {
namespace {

enum class MethodHint : std::uint8_t { kQuickest, kExact, kDirect, kRandomized };

constexpr std::array<Choice<MethodHint>, 5> kPcaSolvers{{{"auto", MethodHint::kQuickest},
                                                         {"full", MethodHint::kDirect},
                                                         {"covariance_eigh", MethodHint::kDirect},
                                                         {"arpack", MethodHint::kExact},
                                                         {"randomized", MethodHint::kRandomized}}};
constexpr std::array<Choice<MethodHint>, 3> kSvdAlgorithms{
    {{"auto", MethodHint::kQuickest}, {"arpack", MethodHint::kExact}, {"randomized", MethodHint::kRandomized}}};
constexpr int kUsualPowerSteps = 7;
constexpr double kMinSpread = 1e-120;  // its square leaves room for the squares of the smallest components

template <class Options>
svd::SvdRequest request_for(const Options& options, MethodHint hint, int power_steps) {
  svd::SvdRequest request;
  request.prefers_direct = hint == MethodHint::kDirect;
  request.prefers_speed = hint == MethodHint::kQuickest && options.tol == 0;
  if (hint == MethodHint::kRandomized) request.power_steps = power_steps;
  request.n_oversamples = options.n_oversamples;
  request.tol = options.tol;
  request.seed = options.random_state;
  return request;
}

double sum_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// The moments, the components and the solver's work all lie along the columns, however few values are stored.
void require_column_vectors(std::int64_t cols) {
  constexpr double kVectors = 10;
  require_memory(kVectors * sizeof(double) * static_cast<double>(cols),
                 "decomposing " + std::to_string(cols) + " features");
}

void check_not_tiny(double trace, const ColumnMoments& moments) {
  const auto is_large = [](double mean) { return std::abs(mean) > kMinSpread; };
  const auto is_zero = [](double mean) { return mean == 0; };
  const std::vector<double>& means = moments.means;
  if (trace > kMinSpread * kMinSpread) return;
  if (trace == 0 &&
      (std::any_of(means.begin(), means.end(), is_large) || std::all_of(means.begin(), means.end(), is_zero))) {
    return;
  }
  throw std::invalid_argument("X varies by less than 1e-120, too little to square; scale it up");
}

Decomposition decomposition_of(svd::SingularVectors&& found, std::int64_t n_samples, std::vector<double> variances,
                               double total_variance) {
  Decomposition state;
  state.axes = std::move(found.axes);
  for (const double square : found.squares) state.singular_values.push_back(std::sqrt(square));
  for (const double variance : variances) {
    state.explained_variance_ratio.push_back(total_variance > 0 ? variance / total_variance : 0);
  }
  state.explained_variance = std::move(variances);
  state.n_samples = n_samples;
  state.solver = std::move(found.solver);
  state.converged = found.converged;
  state.history = std::move(found.history);
  return state;
}

void set_wanted_components(svd::SvdRequest& request, const PCAOptions& options, std::int64_t cols) {
  const std::int64_t rows = request.all_rows;
  const std::int64_t most = std::min(rows, cols);
  if (options.mle) {
    if (rows < cols) throw std::invalid_argument("n_components='mle' needs at least as many rows as columns");
    request.rule = [rows](const std::vector<double>& squares) { return likeliest_dimension(squares, rows); };
  } else if (options.variance_share) {
    request.share = options.variance_share;
  } else if (request.k = options.n_components.value_or(most); request.k > most) {
    throw std::invalid_argument("n_components=" + std::to_string(request.k) + " must be between 0 and " +
                                "min(n_samples, n_features)=" + std::to_string(most) +
                                ", for n_samples=" + std::to_string(rows) + " and n_features=" + std::to_string(cols));
  }
}

// The moments of dense rows are safe to take unchecked, and nearly always save the check its pass over them.
bool is_plainly_dense(const FeatureMatrix& rows) {
  return !std::holds_alternative<SparseView>(rows.view()) && std::min(rows.rows(), rows.cols()) > 0 &&
         std::max(rows.rows(), rows.cols()) < (1 << 30);
}

// No value is further from its mean than the root of the column's sum of squares. NaN and infinity spoil a mean.
bool prove_values_usable(const ColumnMoments& moments) {
  return std::equal(moments.means.begin(), moments.means.end(), moments.variances.begin(),
                    [&](double mean, double variance) {
                      return std::abs(mean) + std::sqrt(moments.weight * variance) < kMaxValue / 2;
                    });
}

Decomposition principal_components(const FeatureMatrix& part, const PCAOptions& options, Run& run) {
  OptionFields<PCAOptions>::check_resolved(options);
  if (!run.ranks().is_single()) require_same_fields(options, run.ranks());
  const bool checks_later = run.ranks().is_single() && is_plainly_dense(part);
  const DataMatrix matrix(checks_later ? part : check_local_rows(part, "X", run));
  svd::SvdRequest request = request_for(options, choose("svd_solver", kPcaSolvers, options.svd_solver),
                                        options.iterated_power.value_or(kUsualPowerSteps));
  request.all_rows = run.ranks().sum(matrix.rows());
  set_wanted_components(request, options, matrix.cols());
  require_column_vectors(matrix.cols());
  ColumnMoments moments = pool_moments(matrix.moments({}, run), run);
  if (checks_later && !prove_values_usable(moments)) check_features(part, "X", run);
  request.trace = moments.weight * sum_of(moments.variances);
  check_not_tiny(request.trace, moments);

  Buffer<double> storage;
  svd::SingularVectors found = svd::find_singular_vectors(centered_rows(matrix, moments, storage, run), request, run);
  const double freedom = std::max(1.0, moments.weight - 1);
  std::vector<double> variances = found.squares;
  for (double& variance : variances) variance /= freedom;
  const std::int64_t n_left = std::min(request.all_rows, matrix.cols()) - found.axes.cols();
  const double noise = n_left > 0 ? found.rest / freedom / static_cast<double>(n_left) : 0;
  Decomposition state =
      decomposition_of(std::move(found), request.all_rows, std::move(variances), request.trace / freedom);
  state.mean = std::move(moments.means);
  state.noise_variance = noise;
  return state;
}

// The variance along v is sigma^2 / n - (mean . v)^2. Where that would cancel, or sigma is not exact, it is measured.
std::vector<double> variances_along(const DataMatrix& matrix, const std::vector<double>& means,
                                    const svd::SingularVectors& found, Run& run) {
  const std::int64_t count = found.axes.cols();
  std::vector<double> variances(count);
  DataMatrix(MatrixView<double>(found.axes)).multiply_transposed(means.data(), variances.data(), run);
  const double least_share = matrix.holds_floats() ? 0.1 : 1e-3;
  std::int64_t n_measured = found.solver == "randomized" ? count : 0;
  for (std::int64_t col = 0; col < count; ++col) {
    const double mean_square = found.squares[col] / static_cast<double>(matrix.rows());
    variances[col] = std::max(0.0, mean_square - (variances[col] * variances[col]));
    if (variances[col] < least_share * mean_square) n_measured = std::max(n_measured, col + 1);
  }
  if (n_measured == 0) return variances;
  const DenseMatrix<double> coordinates(matrix.rows(), n_measured);
  matrix.centered(means).multiply<double>(as_input(columns_of<double>(found.axes, 0, n_measured)), coordinates, run);
  const std::vector<double> measured = DataMatrix(MatrixView<double>(coordinates)).moments({}, run).variances;
  std::copy(measured.begin(), measured.end(), variances.begin());
  return variances;
}

}  // namespace

void OptionFields<PCAOptions>::check_resolved(const PCAOptions& options) {
  if (int{options.n_components.has_value()} + int{options.variance_share.has_value()} + int{options.mle} > 1) {
    throw std::invalid_argument("set at most one of n_components, variance_share and mle");
  }
  check_nonnegative("n_components", options.n_components);
  check_fraction("n_components, as a share of the variance,", options.variance_share);
  choose("svd_solver", kPcaSolvers, options.svd_solver);
  check_nonnegative("tol", options.tol);
  check_nonnegative("iterated_power", options.iterated_power);
  check_at_least_one("n_oversamples", options.n_oversamples);
}

void OptionFields<TruncatedSVDOptions>::check_resolved(const TruncatedSVDOptions& options) {
  check_at_least_one("n_components", options.n_components);
  choose("algorithm", kSvdAlgorithms, options.algorithm);
  check_nonnegative("n_iter", options.n_iter);
  check_at_least_one("n_oversamples", options.n_oversamples);
  check_nonnegative("tol", options.tol);
}

PCA fit_pca_part(Transport* transport, const FeatureMatrix& part, const PCAOptions& options,
                 const RunContext& context) {
  Run run(context, transport);
  Decomposition state;
  run.ranks().collective_scope("fit_pca", [&] { state = principal_components(part, options, run); });
  return DecompositionAccess::publish(std::move(state), options);
}

}  // namespace detail

PCA::PCA(std::shared_ptr<const detail::Decomposition> state, PCAOptions settings)
    : ComponentModel(std::move(state), settings.whiten), settings_(std::move(settings)) {}

Span<const double> PCA::mean() const { return detail::DecompositionAccess::state(*this).mean; }
std::int64_t PCA::n_samples() const { return detail::DecompositionAccess::state(*this).n_samples; }
double PCA::noise_variance() const { return detail::DecompositionAccess::state(*this).noise_variance; }

PCA fit_pca(const FeatureMatrix& rows, const PCAOptions& options, const RunContext& context) {
  return detail::fit_pca_part(nullptr, rows, options, context);
}

TruncatedSVD::TruncatedSVD(std::shared_ptr<const detail::Decomposition> state, TruncatedSVDOptions settings)
    : ComponentModel(std::move(state), false), settings_(std::move(settings)) {}

TruncatedSVD fit_truncated_svd(const FeatureMatrix& rows, const TruncatedSVDOptions& options,
                               const RunContext& context) {
  using namespace detail;
  OptionFields<TruncatedSVDOptions>::check_resolved(options);
  Run run(context);
  check_features(rows, "X", run);
  if (options.n_components > rows.cols()) {
    throw std::invalid_argument("n_components=" + std::to_string(options.n_components) +
                                " must be at most n_features=" + std::to_string(rows.cols()));
  }
  require_column_vectors(rows.cols());
  const DataMatrix matrix(rows);
  const ColumnMoments moments = matrix.moments({}, run);
  const double total_variance = sum_of(moments.variances);
  svd::SvdRequest request =
      request_for(options, choose("algorithm", kSvdAlgorithms, options.algorithm), options.n_iter);
  request.all_rows = rows.rows();
  request.k = std::min(options.n_components, rows.rows());
  request.trace = moments.weight *
                  std::inner_product(moments.means.begin(), moments.means.end(), moments.means.begin(), total_variance);
  check_not_tiny(request.trace, moments);

  svd::SingularVectors found = svd::find_singular_vectors(matrix, request, run);
  std::vector<double> variances = variances_along(matrix, moments.means, found, run);
  return DecompositionAccess::publish(
      decomposition_of(std::move(found), rows.rows(), std::move(variances), total_variance), options);
}

}  // namespace parlearn
