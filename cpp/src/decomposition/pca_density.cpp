// PCA as a Gaussian, with the covariance V diag(variances - noise) V' + noise I.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "core/feature_rows.hpp"
#include "decomposition/decomposition.hpp"

namespace parlearn {
namespace detail {
namespace {

std::vector<double> component_variances(const Decomposition& state) {
  std::vector<double> variances = state.explained_variance;
  for (double& variance : variances) variance = std::max(variance, state.noise_variance);
  return variances;
}

bool has_orthonormal_axes(const Decomposition& state, Run& run) {
  const DenseMatrix<double> gram = DataMatrix(MatrixView<double>(state.axes)).gram({}, GramPrecision::kDouble, run);
  for (std::int64_t row = 0; row < gram.rows(); ++row) {
    gram(row, row) -= 1;
    if (std::any_of(gram.row(row), gram.row(row) + row + 1, [](double error) { return std::abs(error) > 1e-3; })) {
      return false;
    }
  }
  return true;
}

// The precision outside the components' span, or 0 if that is all the space.
double checked_noise_precision(const Decomposition& state, Run& run) {
  const std::vector<double> variances = component_variances(state);
  const bool spans_all = state.axes.cols() >= state.axes.rows();
  const auto rank = std::count_if(variances.begin(), variances.end(), [](double variance) { return variance > 0; });
  if (state.noise_variance == 0 && rank < state.axes.rows()) {
    throw std::invalid_argument("the model has no density or precision, since the training rows vary in only " +
                                std::to_string(rank) + " of " + std::to_string(state.axes.rows()) +
                                " directions; fit it with n_components below " + std::to_string(rank));
  }
  if (state.axes.cols() > 0 && !state.is_orthonormal.get([&] { return has_orthonormal_axes(state, run); })) {
    throw std::invalid_argument("the density and the precision need orthonormal components_");
  }
  return spans_all ? 0 : 1 / state.noise_variance;
}

// out = sign V diag(weights) V' + diagonal I, for weights that are not negative.
void write_low_rank(const Decomposition& state, const std::vector<double>& weights, double sign, double diagonal,
                    MatrixView<double> out, Run& run) {
  const std::int64_t size = state.axes.rows();
  check_result_shape(out, size, size);
  const std::vector<double> rows = component_rows(state);
  const DataMatrix components(MatrixView<const double>(rows.data(), state.axes.cols(), size));
  const DenseMatrix<double> gram = components.gram(weights, GramPrecision::kDouble, run);
  run.for_ranges(size, grain_for(size), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::transform(gram.row(row), gram.row(row) + size, out.row(row), [sign](double entry) { return sign * entry; });
      out(row, row) += diagonal;
    }
  });
}

// |x - mean|^2 for each row. Columns whose mean dwarfs the noise are counted apart, so that a sparse row that stores
// them all takes no difference of large numbers.
std::vector<double> squared_distances(const Decomposition& state, const FeatureMatrix& rows, Run& run) {
  struct Columns {
    double square = 0;
    std::int64_t count = 0;
  };
  const auto add = [&](Columns(&kinds)[2], double mean) {
    Columns& kind = kinds[mean * mean > 1e4 * state.noise_variance ? 1 : 0];
    kind.square += mean * mean;
    ++kind.count;
  };
  Columns all[2];
  for (const double mean : state.mean) add(all, mean);
  const bool is_sparse = std::holds_alternative<SparseView>(rows.view());
  std::vector<double> squares(rows.rows());
  run.for_ranges(rows.rows(), feature_grain(rows, 4), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(rows);
    for (std::int64_t row = begin; row < end; ++row) {
      Columns stored[2];
      double square = 0;
      reader.for_each(row, [&](std::int64_t col, double value) {
        square += (value - state.mean[col]) * (value - state.mean[col]);
        if (is_sparse) add(stored, state.mean[col]);
      });
      for (int kind = 0; is_sparse && kind < 2; ++kind) {
        if (stored[kind].count < all[kind].count) square += all[kind].square - stored[kind].square;
      }
      squares[row] = square;
    }
  });
  return squares;
}

}  // namespace
}  // namespace detail

void PCA::covariance(MatrixView<double> out, const RunContext& context) const {
  const detail::Decomposition& state = detail::DecompositionAccess::state(*this);
  detail::Run run(context);
  std::vector<double> weights = detail::component_variances(state);
  for (double& weight : weights) weight -= state.noise_variance;
  detail::write_low_rank(state, weights, 1, state.noise_variance, out, run);
}

void PCA::precision(MatrixView<double> out, const RunContext& context) const {
  const detail::Decomposition& state = detail::DecompositionAccess::state(*this);
  detail::Run run(context);
  const double outside = detail::checked_noise_precision(state, run);
  std::vector<double> weights = detail::component_variances(state);
  for (double& weight : weights) weight = std::abs((1 / weight) - outside);
  detail::write_low_rank(state, weights, outside > 0 ? -1 : 1, outside, out, run);
}

std::vector<double> PCA::score_samples(const FeatureMatrix& rows, const RunContext& context) const {
  constexpr double kLogTwoPi = 1.8378770664093453;
  const detail::Decomposition& state = detail::DecompositionAccess::state(*this);
  detail::Run run(context);
  detail::check_features(rows, n_features(), "X", run);
  const double outside = detail::checked_noise_precision(state, run);
  const std::vector<double> variances = detail::component_variances(state);
  double constant = kLogTwoPi * static_cast<double>(n_features());
  if (outside > 0) constant -= std::log(outside) * static_cast<double>(n_features() - n_components());
  for (const double variance : variances) constant += std::log(variance);

  std::vector<double> scores = detail::squared_distances(state, rows, run);
  const detail::DenseMatrix<double> coordinates(rows.rows(), n_components());
  detail::DataMatrix(rows)
      .centered(state.mean)
      .multiply<double>(detail::as_input<double>(state.axes), coordinates, run);
  run.for_ranges(rows.rows(), detail::grain_for(4 * (1 + n_components())), [&](auto begin, auto end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      double inside = 0;
      double rest = scores[row];
      for (std::int64_t col = 0; col < coordinates.cols(); ++col) {
        const double square = coordinates(row, col) * coordinates(row, col);
        inside += square / variances[col];
        rest -= square;
      }
      scores[row] = -(constant + inside + (outside * std::max(0.0, rest))) / 2;
    }
  });
  return scores;
}

double PCA::score(const FeatureMatrix& rows, const RunContext& context) const {
  const std::vector<double> scores = score_samples(rows, context);
  return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
}

}  // namespace parlearn
