// Going to and from the components' coordinates.
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>

#include "core/feature_rows.hpp"
#include "decomposition/coordinates.hpp"
#include "decomposition/decomposition.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr double kLargestPart = 1e100;

void check_part(const std::string& name, Span<const double> values, std::int64_t size, const char* each, double least) {
  if (values.size() != size) {
    throw std::invalid_argument(name + " has " + std::to_string(values.size()) + " values, but components_ has " +
                                std::to_string(size) + " " + each);
  }
  if (!std::all_of(values.begin(), values.end(),
                   [=](double value) { return value >= least && value <= kLargestPart; })) {
    throw std::invalid_argument(name + " must be finite" + (least == 0 ? ", and not negative" : ""));
  }
}

// A few rows at a time, so that both sides stay in the cache.
void transpose_into(MatrixView<const double> from, MatrixView<double> to) {
  constexpr std::int64_t kRows = 64;
  for (std::int64_t top = 0; top < from.rows(); top += kRows) {
    for (std::int64_t col = 0; col < from.cols(); ++col) {
      for (std::int64_t row = top; row < std::min(from.rows(), top + kRows); ++row) to(col, row) = from(row, col);
    }
  }
}

// to(i, j) = change(from(i, j), j).
template <class From, class To, class Change>
void change_entries(MatrixView<From> from, MatrixView<To> to, Run& run, const Change& change) {
  run.for_ranges(to.rows(), grain_for(to.cols()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < to.cols(); ++col) to(row, col) = static_cast<To>(change(from(row, col), col));
    }
  });
}

// Calls write_coordinates or write_points with a model's arrays.
template <class Write, class Real>
void write_with(const Write& write, const ComponentModel& model, bool whitens, const FeatureMatrix& rows,
                MatrixView<Real> out, const RunContext& context) {
  Run run(context);
  write({model.n_components(), model.n_features(), model.components().data()}, DecompositionAccess::state(model).mean,
        whitens ? model.explained_variance() : Span<const double>(), rows, out, run);
}

}  // namespace

template <class Real>
void check_result_shape(MatrixView<Real> out, std::int64_t rows, std::int64_t cols) {
  if (out.rows() == rows && out.cols() == cols) return;
  throw std::invalid_argument("out must have " + std::to_string(rows) + " rows and " + std::to_string(cols) +
                              " columns");
}
template void check_result_shape(MatrixView<double>, std::int64_t, std::int64_t);

template <class Real>
bool write_coordinates(const Coefficients& components, Span<const double> mean, Span<const double> variances,
                       const ScoredRows& rows, MatrixView<Real> out, Run& run) {
  std::vector<double> scales;
  if (!variances.empty()) check_part("explained_variance_", variances, components.rows, "rows", 0);
  for (const double variance : variances) scales.push_back(variance > 0 ? 1 / std::sqrt(variance) : 0);
  return write_scores({components, {}, mean, scales, std::is_same_v<Real, float>}, rows, out, run);
}
template bool write_coordinates(const Coefficients&, Span<const double>, Span<const double>, const ScoredRows&,
                                MatrixView<float>, Run&);
template bool write_coordinates(const Coefficients&, Span<const double>, Span<const double>, const ScoredRows&,
                                MatrixView<double>, Run&);

template <class Real>
void write_points(const Coefficients& components, Span<const double> mean, Span<const double> variances,
                  const FeatureMatrix& coordinates, MatrixView<Real> out, Run& run) {
  const std::int64_t count = components.rows;
  if (coordinates.cols() != count) {
    throw std::invalid_argument("X has " + std::to_string(coordinates.cols()) + " columns, but the model has " +
                                std::to_string(count) + " components");
  }
  check_result_shape(out, coordinates.rows(), components.cols);
  if (count > 0) {
    check_features(coordinates, "X", run);
    std::vector<Real> converted;
    MatrixView<const Real> rows = components.read(0, count, converted);
    const DenseMatrix<Real> scaled(variances.size(), rows.cols());
    if (!variances.empty()) {
      check_part("explained_variance_", variances, count, "rows", 0);
      for (std::int64_t row = 0; row < count; ++row) {
        std::transform(rows.row(row), rows.row(row) + rows.cols(), scaled.row(row),
                       [scale = std::sqrt(variances[row])](Real value) { return static_cast<Real>(scale * value); });
      }
      rows = as_input<Real>(scaled);
    }
    // Whole cache lines of columns are multiplied in place. A few rows do not repay a padded copy of them all.
    constexpr std::int64_t kLine = kernels::kLineValues<Real>;
    const std::int64_t whole = out.rows() < kLine ? std::max<std::int64_t>(out.cols() - 2, 0) / kLine * kLine : 0;
    const DataMatrix matrix(coordinates);
    matrix.multiply(columns_of(rows, 0, whole), columns_of(out, 0, whole), run);
    matrix.multiply(columns_of(rows, whole, out.cols() - whole), columns_of(out, whole, out.cols() - whole), run);
  }
  if (mean.empty()) return;
  change_entries(out, out, run, [&](double value, std::int64_t col) { return mean[col] + (count > 0 ? value : 0); });
}
template void write_points(const Coefficients&, Span<const double>, Span<const double>, const FeatureMatrix&,
                           MatrixView<float>, Run&);
template void write_points(const Coefficients&, Span<const double>, Span<const double>, const FeatureMatrix&,
                           MatrixView<double>, Run&);

std::vector<double> component_rows(const Decomposition& state) {
  std::vector<double> values(state.axes.cols() * state.axes.rows());
  transpose_into(as_input<double>(state.axes), {values.data(), state.axes.cols(), state.axes.rows()});
  return values;
}

void complete_decomposition(Decomposition& state, MatrixView<const double> components, bool has_mean) {
  const std::int64_t count = components.rows();
  const std::int64_t width = components.cols();
  if (width < 1) throw std::invalid_argument("components_ must have a column for each feature");
  for (std::int64_t row = 0; row < count; ++row) {
    check_part("components_", {components.row(row), width}, width, "columns", -kLargestPart);
  }
  check_part("mean_", state.mean, has_mean ? width : 0, "columns", -kLargestPart);
  check_part("explained_variance_", state.explained_variance, count, "rows", 0);
  check_part("explained_variance_ratio_", state.explained_variance_ratio, count, "rows", 0);
  check_part("singular_values_", state.singular_values, count, "rows", 0);
  check_part("noise_variance_", {&state.noise_variance, 1}, 1, "", 0);
  state.axes = DenseMatrix<double>(width, count);
  transpose_into(components, state.axes);
}

}  // namespace detail

ComponentModel::ComponentModel(std::shared_ptr<const detail::Decomposition> state, bool whitens)
    : state_(std::move(state)), whitens_(whitens) {}

std::int64_t ComponentModel::n_components() const { return state_->axes.cols(); }
std::int64_t ComponentModel::n_features() const { return state_->axes.rows(); }
Span<const double> ComponentModel::singular_values() const { return state_->singular_values; }
Span<const double> ComponentModel::explained_variance() const { return state_->explained_variance; }
Span<const double> ComponentModel::explained_variance_ratio() const { return state_->explained_variance_ratio; }
const std::string& ComponentModel::solver() const { return state_->solver; }
bool ComponentModel::converged() const { return state_->converged; }
const std::vector<Progress>& ComponentModel::history() const { return state_->history; }

MatrixView<const double> ComponentModel::components() const {
  const std::vector<double>& rows = state_->components.get([&] { return detail::component_rows(*state_); });
  return {rows.data(), n_components(), n_features()};
}

void ComponentModel::transform(const FeatureMatrix& rows, MatrixView<double> out, const RunContext& context) const {
  detail::write_with(detail::write_coordinates<double>, *this, whitens_, rows, out, context);
}

void ComponentModel::transform(const FeatureMatrix& rows, MatrixView<float> out, const RunContext& context) const {
  detail::write_with(detail::write_coordinates<float>, *this, whitens_, rows, out, context);
}

void ComponentModel::inverse_transform(const FeatureMatrix& coordinates, MatrixView<double> out,
                                       const RunContext& context) const {
  detail::write_with(detail::write_points<double>, *this, whitens_, coordinates, out, context);
}

void ComponentModel::inverse_transform(const FeatureMatrix& coordinates, MatrixView<float> out,
                                       const RunContext& context) const {
  detail::write_with(detail::write_points<float>, *this, whitens_, coordinates, out, context);
}

}  // namespace parlearn
