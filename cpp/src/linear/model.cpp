#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/feature_rows.hpp"
#include "core/memory.hpp"
#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "linear/inputs.hpp"
#include "linear/state.hpp"
#include "parlearn/errors.hpp"

namespace parlearn {
namespace detail {
namespace {

template <class Real>
void multiply_rows(MatrixView<const Real> dense, std::int64_t first, MatrixView<const double> coef,
                   MatrixView<double> out) {
  const kernels::RowDots<Real> dots{dense.row(first), dense.stride(), out.rows(), coef.data(), coef.stride(),
                                    coef.rows(),      coef.cols(),    out.data(), out.stride()};
  if constexpr (std::is_same_v<Real, float>) {
    kernels::active().dense->float_dots(dots);
  } else {
    kernels::active().dense->double_dots(dots);
  }
}

template <class Index, class Real>
void multiply_sparse(const IndexSpan& offsets, const Index* indices, const Real* values, std::int64_t first,
                     MatrixView<const double> coef, MatrixView<double> out) {
  for (std::int64_t output = 0; output < coef.rows(); ++output) {
    const double* weights = coef.row(output);
    for (std::int64_t row = 0; row < out.rows(); ++row) {
      const std::int64_t end = offsets[first + row + 1];
      std::int64_t at = offsets[first + row];
      double even = 0;
      double odd = 0;
      for (; at + 1 < end; at += 2) {
        even += values[at] * weights[indices[at]];
        odd += values[at + 1] * weights[indices[at + 1]];
      }
      out(row, output) = even + odd + (at < end ? values[at] * weights[indices[at]] : 0);
    }
  }
}

void multiply_rows(const SparseView& sparse, std::int64_t first, MatrixView<const double> coef,
                   MatrixView<double> out) {
  const auto with_indices = [&](const auto* indices) {
    sparse.values.holds_floats() ? multiply_sparse(sparse.offsets, indices, sparse.values.floats(), first, coef, out)
                                 : multiply_sparse(sparse.offsets, indices, sparse.values.doubles(), first, coef, out);
  };
  sparse.indices.int32s() != nullptr ? with_indices(sparse.indices.int32s()) : with_indices(sparse.indices.int64s());
}

template <class Real>
void write_scores(const LinearState& state, const FeatureMatrix& features, MatrixView<Real> out,
                  const RunContext& context) {
  if (out.rows() != features.rows() || out.cols() != state.n_outputs()) {
    throw std::invalid_argument("out must have a row for each row of X, and a column for each output");
  }
  Run run(context);
  score_blocks(state, features, run, [&](std::int64_t first, MatrixView<double> scores) {
    for (std::int64_t row = 0; row < scores.rows(); ++row) {
      for (std::int64_t col = 0; col < out.cols(); ++col) out(first + row, col) = static_cast<Real>(scores(row, col));
    }
  });
}

}  // namespace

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

void score_blocks(const LinearState& state, const FeatureMatrix& features, Run& run, const TakeScores& take) {
  check_features(features, state.n_features, "X", run);
  score_blocks(state.coef_rows(), state.intercept, features, run, take);
}

void score_blocks(MatrixView<const double> coef, Span<const double> intercept, const FeatureMatrix& features, Run& run,
                  const TakeScores& take) {
  const std::int64_t n_outputs = coef.rows();
  const std::int64_t grain = std::clamp<std::int64_t>(feature_grain(features, 1 + (n_outputs / 4)), 4, 1 << 14);
  std::vector<std::vector<double>> scratch(run.threads());
  run.for_ranges(features.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    scratch[thread].resize((end - begin) * n_outputs);
    const MatrixView<double> scores(scratch[thread].data(), end - begin, n_outputs);
    std::visit([&](const auto& view) { multiply_rows(view, begin, coef, scores); }, features.view());
    for (std::int64_t row = 0; row < scores.rows(); ++row) {
      for (std::int64_t output = 0; output < n_outputs; ++output) scores(row, output) += intercept[output];
    }
    take(begin, scores);
  });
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
  detail::write_scores(*state_, features, out, context);
}

void LinearModel::decision_function(const FeatureMatrix& features, MatrixView<float> out,
                                    const RunContext& context) const {
  detail::write_scores(*state_, features, out, context);
}

std::vector<std::int64_t> LinearModel::best_labels(const FeatureMatrix& features, const RunContext& context) const {
  if (state_->classes.empty()) throw std::invalid_argument("a row may have many labels; call decision_function");
  detail::Run run(context);
  std::vector<std::int64_t> labels(std::max<std::int64_t>(features.rows(), 0));
  detail::score_blocks(*state_, features, run, [&](std::int64_t first, MatrixView<double> scores) {
    for (std::int64_t row = 0; row < scores.rows(); ++row) {
      const double* own = scores.row(row);
      const bool second_of_two = scores.cols() == 1 && own[0] > 0;
      labels[first + row] = state_->classes[second_of_two ? 1 : std::max_element(own, own + scores.cols()) - own];
    }
  });
  return labels;
}

void LinearModel::replace_coefficients(MatrixView<const double> coef, Span<const double> intercept) {
  detail::LinearState state = *state_;
  detail::set_coefficients(state, coef, intercept);
  state_ = detail::make_checked_state(std::move(state));
}

}  // namespace parlearn
