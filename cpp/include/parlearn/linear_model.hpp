#pragma once
// What linear models share. They are immutable, cheap to copy, and safe to use from many threads at once.
// Views last as long as any copy of the model does. Calls throw std::invalid_argument on a bad option, bad features,
// targets or weights; also MemoryLimitError and Interrupted.
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct LinearState;
struct LinearAccess;
}  // namespace detail

/// What a regressor is fitted to: a row for each example, and a column for each output. Somebody else owns it.
class Targets : public MatrixView<const double> {
 public:
  template <class Real>
  Targets(MatrixView<Real> values) : MatrixView(values.data(), values.rows(), values.cols(), values.stride()) {}
  /// One output, from a std::vector, a std::array or a Span of doubles.
  template <class Container, class = decltype(std::declval<const Container&>().size())>
  Targets(const Container& values) : MatrixView(values.data(), static_cast<std::int64_t>(values.size()), 1) {}
};

/// What a fit may take besides its data. Any part may be left empty.
struct LinearExtras {
  RealSpan sample_weight;         ///< For each row; at least 0, and not all 0.
  MatrixView<const double> coef;  ///< n_outputs x n_features, for an iterative solver to start from.
  Span<const double> intercept;   ///< For each output, likewise.
};

/// Multiplies the sample weights of each class.
struct ClassWeight {
  bool balanced = false;                    ///< Gives every class the same total weight.
  std::map<std::int64_t, double> by_label;  ///< Otherwise these; a class that is left out has 1.
};

struct LinearClassifierExtras : LinearExtras {
  ClassWeight class_weight;
};

/// Scores a row x as coef x + intercept.
class LinearModel {
 public:
  [[nodiscard]] std::int64_t n_features() const;
  /// The number of targets or classes; but two classes share one output, which is positive for the second.
  [[nodiscard]] std::int64_t n_outputs() const;
  [[nodiscard]] MatrixView<const double> coef() const;  ///< n_outputs x n_features.
  [[nodiscard]] Span<const double> intercept() const;   ///< For each output.

  /// For each problem that was solved: one for each output, or one for all. Empty after a direct solve.
  [[nodiscard]] Span<const std::int32_t> n_iter() const;
  /// Likewise, a bound on the objective's distance from its minimum. Empty if the method has none.
  [[nodiscard]] Span<const double> dual_gap() const;
  /// False if the solver stopped short of `tol`.
  [[nodiscard]] bool converged() const;
  /// The method that ran.
  [[nodiscard]] const std::string& solver() const;
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// Scores, rows x n_outputs. They are added up in float64, whatever the types.
  [[nodiscard]] std::vector<double> decision_function(const FeatureMatrix& features,
                                                      const RunContext& context = {}) const;
  void decision_function(const FeatureMatrix& features, MatrixView<double> out, const RunContext& context = {}) const;
  void decision_function(const FeatureMatrix& features, MatrixView<float> out, const RunContext& context = {}) const;

  template <class Model>
  friend Model with_coefficients(Model model, MatrixView<const double> coef, Span<const double> intercept);

 protected:
  explicit LinearModel(std::shared_ptr<const detail::LinearState> state) : state_(std::move(state)) {}
  [[nodiscard]] Span<const std::int64_t> class_labels() const;
  [[nodiscard]] std::vector<std::int64_t> best_labels(const FeatureMatrix& features, const RunContext& context) const;

 private:
  friend struct detail::LinearAccess;
  void replace_coefficients(MatrixView<const double> coef, Span<const double> intercept);
  std::shared_ptr<const detail::LinearState> state_;
};

/// A model that predicts from other coefficients of the same shape. Its record of training is this one's.
template <class Model>
Model with_coefficients(Model model, MatrixView<const double> coef, Span<const double> intercept) {
  model.LinearModel::replace_coefficients(coef, intercept);
  return model;
}

template <class Options>
class LinearRegressor : public LinearModel {
 public:
  /// For the library, which alone can make a state.
  LinearRegressor(std::shared_ptr<const detail::LinearState> state, Options settings)
      : LinearModel(std::move(state)), settings_(std::move(settings)) {}

  /// The options that it was fitted with.
  [[nodiscard]] const Options& settings() const { return settings_; }
  /// Rows x n_outputs.
  [[nodiscard]] std::vector<double> predict(const FeatureMatrix& features, const RunContext& context = {}) const {
    return decision_function(features, context);
  }

 private:
  Options settings_;
};

template <class Options>
class LinearClassifier : public LinearModel {
 public:
  /// For the library, which alone can make a state.
  LinearClassifier(std::shared_ptr<const detail::LinearState> state, Options settings)
      : LinearModel(std::move(state)), settings_(std::move(settings)) {}

  /// The options that it was fitted with.
  [[nodiscard]] const Options& settings() const { return settings_; }
  /// The distinct labels of the training rows, ascending.
  [[nodiscard]] Span<const std::int64_t> classes() const { return class_labels(); }
  /// For each row, the label that scores highest; of equals, the lowest.
  [[nodiscard]] std::vector<std::int64_t> predict(const FeatureMatrix& features, const RunContext& context = {}) const {
    return best_labels(features, context);
  }

 private:
  Options settings_;
};

}  // namespace parlearn
