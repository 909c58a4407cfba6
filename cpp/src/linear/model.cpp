#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/memory.hpp"
#include "linear/inputs.hpp"
#include "linear/predictions.hpp"
#include "linear/state.hpp"
#include "parlearn/errors.hpp"

namespace parlearn {
namespace detail {
LinearState::LinearState(std::int64_t n_outputs, std::int64_t n_columns, Run& run) : n_features(n_columns) {
  require_memory(8.0 * static_cast<double>(n_outputs) * static_cast<double>(n_columns), "the coefficients");
  coef = large_zeros(n_outputs * n_columns, run);
  intercept.resize(n_outputs);
}

Span<const double> LinearState::finding(const std::string& name) const {
  const auto found = findings.find(name);
  return found == findings.end() ? Span<const double>() : Span<const double>(found->second);
}

std::shared_ptr<const LinearState> make_checked_state(LinearState state) {
  const auto usable = [](double value) { return std::abs(value) <= kMaxCoefficient; };
  if (!std::all_of(state.coef.begin(), state.coef.end(), usable) ||
      !std::all_of(state.intercept.begin(), state.intercept.end(), usable)) {
    throw DivergenceError("the coefficients overflowed; scale X and y, or regularise more strongly");
  }
  return std::make_shared<const LinearState>(std::move(state));
}

}  // namespace detail

std::int64_t LinearModel::n_features() const { return state_->n_features; }
std::int64_t LinearModel::n_outputs() const { return state_->n_outputs(); }
MatrixView<const double> LinearModel::coef() const { return state_->coef_rows(); }
Span<const double> LinearModel::intercept() const { return state_->intercept; }
Span<const std::int32_t> LinearModel::n_iter() const { return state_->n_iter; }
Span<const double> LinearModel::dual_gap() const { return state_->dual_gap; }
bool LinearModel::converged() const { return state_->converged; }
const std::string& LinearModel::solver() const { return state_->solver; }
const std::vector<Progress>& LinearModel::history() const { return state_->history; }
Span<const std::int64_t> LinearModel::class_labels() const { return state_->classes; }

std::vector<double> LinearModel::decision_function(const FeatureMatrix& features, const RunContext& context) const {
  const std::int64_t rows = std::max<std::int64_t>(features.rows(), 0);
  detail::require_memory(8.0 * static_cast<double>(rows) * static_cast<double>(n_outputs()), "the scores");
  std::vector<double> scores(rows * n_outputs());
  decision_function(features, MatrixView<double>(scores.data(), features.rows(), n_outputs()), context);
  return scores;
}

void LinearModel::decision_function(const FeatureMatrix& features, MatrixView<double> out,
                                    const RunContext& context) const {
  detail::Run run(context);
  detail::write_scores(detail::map_of(*this), features, out, run);
}

void LinearModel::decision_function(const FeatureMatrix& features, MatrixView<float> out,
                                    const RunContext& context) const {
  detail::Run run(context);
  detail::write_scores(detail::map_of(*this), features, out, run);
}

std::vector<std::int64_t> LinearModel::best_labels(const FeatureMatrix& features, const RunContext& context) const {
  if (state_->classes.empty()) throw std::invalid_argument("a row may have many labels; call decision_function");
  detail::Run run(context);
  std::vector<std::int64_t> labels(std::max<std::int64_t>(features.rows(), 0));
  detail::write_best_classes(detail::map_of(*this), features, labels.data(), run);
  for (std::int64_t& label : labels) label = state_->classes[label];
  return labels;
}

void LinearModel::replace_coefficients(MatrixView<const double> coef, Span<const double> intercept) {
  detail::LinearState state = *state_;
  detail::set_coefficients(state, coef, intercept);
  state_ = detail::make_checked_state(std::move(state));
}

}  // namespace parlearn
