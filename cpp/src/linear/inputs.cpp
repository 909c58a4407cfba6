#include "linear/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <unordered_map>

#include "core/agreement.hpp"
#include "core/feature_rows.hpp"
#include "core/memory.hpp"
#include "ranks/ranks.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {
namespace {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  throw std::invalid_argument(text.str());
}

std::string shown(double value) {
  std::ostringstream text;
  text << value;
  return std::isnan(value) ? "NaN" : text.str();
}

constexpr double kMinSquarable = 1e-150;

// The largest magnitude, or the first that is found to reach `enough`. Nearly always the first row has one.
double magnitude_up_to(const FeatureMatrix& matrix, double enough) {
  double largest = 0;
  RowReader reader(matrix);
  for (std::int64_t row = 0; row < matrix.rows() && largest < enough; ++row) {
    reader.for_each(row, [&](std::int64_t /*col*/, double value) { largest = std::max(largest, std::abs(value)); });
  }
  return largest;
}

bool is_weight(double value) { return value >= 0 && value <= kMaxValue; }

RowWeights with_total(std::vector<double> values, std::int64_t n_rows, const char* name, Run& run) {
  const bool all_one = std::all_of(values.begin(), values.end(), [](double value) { return value == 1; });
  run.ranks().any(!all_one) ? values.resize(n_rows, 1) : values.clear();
  const double own = values.empty() ? static_cast<double>(n_rows) : std::accumulate(values.begin(), values.end(), 0.0);
  const double total = run.ranks().sum(own);
  if (total == 0) refuse(name, " is zero for every row; at least one must be above zero");
  return {std::move(values), total};
}

void number_classes(Span<const std::int64_t> labels, LabeledRows& rows, Run& run) {
  std::unordered_map<std::int64_t, std::int32_t> places;
  std::vector<std::int64_t> own;
  rows.codes.resize(labels.size());
  for (std::int64_t row = 0; row < labels.size(); ++row) {
    const auto [found, is_new] = places.try_emplace(labels[row], static_cast<std::int32_t>(own.size()));
    if (is_new) own.push_back(labels[row]);
    rows.codes[row] = found->second;
  }
  std::vector<std::int64_t>& classes = rows.classes;
  classes = run.ranks().allgatherv<std::int64_t>(own);
  std::sort(classes.begin(), classes.end());
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  for (std::int64_t& label : own) label = std::lower_bound(classes.begin(), classes.end(), label) - classes.begin();
  for (std::int32_t& code : rows.codes) code = static_cast<std::int32_t>(own[code]);
}

std::vector<double> balanced_weights(const LabeledRows& rows, Run& run) {
  std::vector<double> weights(rows.n_classes());
  for (std::size_t row = 0; row < rows.codes.size(); ++row) {
    weights[rows.codes[row]] += rows.sample_weights[static_cast<std::int64_t>(row)];
  }
  run.ranks().sum(weights.data(), rows.n_classes());
  // A class whose rows all have weight 0 is as good as absent.
  const auto n_present = std::count_if(weights.begin(), weights.end(), [](double total) { return total > 0; });
  const double share = rows.sample_weights.total / static_cast<double>(n_present);
  for (double& weight : weights) weight = weight > 0 ? share / weight : 1;
  return weights;
}

// A label that y lacks is a slip, unless every class has a weight, as when one table serves many folds.
std::vector<double> given_weights(const std::vector<std::int64_t>& classes,
                                  const std::map<std::int64_t, double>& by_label) {
  std::vector<double> weights(classes.size(), 1);
  std::size_t n_found = 0;
  for (const auto& [label, weight] : by_label) {
    if (!is_weight(weight)) refuse("class_weight has ", shown(weight), "; weights must be from 0 to ", kMaxValue);
    const auto place = std::lower_bound(classes.begin(), classes.end(), label);
    if (place == classes.end() || *place != label) continue;
    weights[place - classes.begin()] = weight;
    ++n_found;
  }
  if (n_found < std::min(by_label.size(), classes.size())) {
    refuse("class_weight names a label that y lacks, and leaves out one that it has");
  }
  return weights;
}

void copy_checked(const double* from, std::int64_t count, double* to, const char* name) {
  const double* bad = std::find_if_not(from, from + count, [](double x) { return std::abs(x) <= kMaxCoefficient; });
  if (bad != from + count) refuse(name, " has ", shown(*bad), "; it must be finite and within +-", kMaxCoefficient);
  std::copy_n(from, count, to);
}

void set_coef(LinearState& state, MatrixView<const double> coef) {
  if (coef.rows() != state.n_outputs() || coef.cols() != state.n_features) {
    refuse("coef is ", coef.rows(), " x ", coef.cols(), ", but the model has ", state.n_outputs(), " output(s) and ",
           state.n_features, " feature(s)");
  }
  for (std::int64_t row = 0; row < coef.rows(); ++row) {
    copy_checked(coef.row(row), coef.cols(), state.coef_rows().row(row), "coef");
  }
}

void set_intercept(LinearState& state, Span<const double> intercept) {
  if (intercept.size() != state.n_outputs()) {
    refuse("intercept has ", intercept.size(), " value(s), but the model has ", state.n_outputs(), " output(s)");
  }
  copy_checked(intercept.data(), intercept.size(), state.intercept.data(), "intercept");
}

void require_same_class_weights(const LabeledRows& rows, Ranks& ranks) {
  std::string text;
  for (const double weight : rows.class_weights) text += (text.empty() ? "" : ", ") + option_text(weight);
  ranks.require_same("class_weight", text);
}

}  // namespace

void require_vectors(const FeatureMatrix& features, int n_row_vectors) {
  constexpr double kColumnVectors = 7;
  const double n_values =
      (n_row_vectors * static_cast<double>(features.rows())) + (kColumnVectors * static_cast<double>(features.cols()));
  require_memory(n_values * sizeof(double), "fitting " + std::to_string(features.rows()) + " rows of " +
                                                std::to_string(features.cols()) + " features");
}

void check_not_vanishing(const FeatureMatrix& features, Run& run) {
  const double size = magnitude_up_to(features, kMinSquarable);
  if (run.ranks().any(size >= kMinSquarable) || !run.ranks().any(size > 0)) return;
  refuse("X has no value above ", kMinSquarable, ", which is too small to square; scale it up");
}

void check_not_vanishing(const FeatureMatrix& features, MatrixView<const double> targets) {
  for (std::int64_t col = 0; col < targets.cols(); ++col) {
    const MatrixView<const double> target(targets.data() + col, targets.rows(), 1, targets.stride());
    const double target_size = magnitude_up_to(target, 1);
    if (target_size == 0) continue;
    if (target_size < kMinSquarable) {
      refuse("y has no value above ", kMinSquarable, ", which is too small to square; scale it up");
    }
    const double enough = kMinSquarable / target_size;
    if (const double size = magnitude_up_to(features, enough); size > 0 && size < enough) {
      refuse("X times y has no value above ", kMinSquarable, ", which is too small to square; scale them up");
    }
  }
}

void check_targets(MatrixView<const double> targets, std::int64_t n_rows) {
  if (targets.rows() != n_rows) refuse("y has ", targets.rows(), " rows, but X has ", n_rows);
  if (targets.cols() < 1) refuse("y has no columns");
  for (std::int64_t row = 0; row < n_rows; ++row) {
    for (std::int64_t col = 0; col < targets.cols(); ++col) {
      if (std::abs(targets(row, col)) <= kMaxValue) continue;
      refuse("y has ", shown(targets(row, col)), " in row ", row,
             targets.cols() > 1 ? ", column " + std::to_string(col) : "",
             " (counting from 0); targets must be finite and within +-", kMaxValue);
    }
  }
}

RowWeights checked_weights(RealSpan sample_weight, std::int64_t n_rows, Run& run) {
  if (!sample_weight.empty() && sample_weight.size() != n_rows) {
    refuse("sample_weight has ", sample_weight.size(), " values, but X has ", n_rows, " rows");
  }
  std::vector<double> values(sample_weight.size());
  for (std::int64_t row = 0; row < sample_weight.size(); ++row) {
    values[row] = sample_weight[row];
    if (is_weight(values[row])) continue;
    refuse("sample_weight has ", shown(values[row]), " in row ", row, " (counting from 0); weights must be from 0 to ",
           kMaxValue);
  }
  return with_total(std::move(values), n_rows, "sample_weight", run);
}

LabeledRows checked_labels(Span<const std::int64_t> labels, std::int64_t n_rows, const LinearClassifierExtras& extras,
                           Run& run) {
  run.ranks().require_same("class_weight's being balanced", option_text(extras.class_weight.balanced));
  if (labels.size() != n_rows) refuse("y has ", labels.size(), " rows, but X has ", n_rows);
  const ClassWeight& class_weight = extras.class_weight;
  if (class_weight.balanced && !class_weight.by_label.empty()) refuse("class_weight is both balanced and given");
  LabeledRows rows;
  rows.sample_weights = checked_weights(extras.sample_weight, n_rows, run);
  number_classes(labels, rows, run);
  if (rows.n_classes() < 2) refuse("y has only one class; a classifier needs samples of at least 2 classes");
  rows.class_weights =
      class_weight.balanced ? balanced_weights(rows, run) : given_weights(rows.classes, class_weight.by_label);
  require_same_class_weights(rows, run.ranks());
  std::vector<double> products(n_rows);
  for (std::int64_t row = 0; row < n_rows; ++row) {
    products[row] = rows.sample_weights[row] * rows.class_weights[rows.codes[row]];
  }
  rows.weights = with_total(std::move(products), n_rows, "class_weight times sample_weight", run);
  return rows;
}

void set_coefficients(LinearState& state, MatrixView<const double> coef, Span<const double> intercept) {
  set_coef(state, coef);
  set_intercept(state, intercept);
}

LinearState starting_state(std::int64_t n_outputs, std::int64_t n_features, const LinearExtras& extras, Run& run) {
  LinearState state(n_outputs, n_features, run);
  if (extras.coef.rows() > 0) set_coef(state, extras.coef);
  if (!extras.intercept.empty()) set_intercept(state, extras.intercept);
  return state;
}

}  // namespace parlearn::detail
