#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "parlearn/linear_model.hpp"
#include "parlearn/load.hpp"

namespace parlearn {

/// Minimises the weighted mean log loss plus (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2) / (C * the total weight).
/// The history and the duality gap are in those units.
struct LogisticRegressionOptions {
  double C = 1;         ///< Infinity for no penalty.
  double l1_ratio = 0;  ///< From 0 to 1.
  /// The duality gap ends below this share of the objective; without a penalty, the last step's gain does.
  /// While steps are cheap, Newton's method goes on to tol^2.
  double tol = 1e-4;
  bool fit_intercept = true;
  double intercept_scaling = 1;  ///< Only for the solver "liblinear".
  /// "dso" is the saddle-point method, for an L2 penalty. Newton's method runs for "auto", "lbfgs", "newton-cg",
  /// "newton-cholesky", "sag", "saga" and "liblinear", but that last has its library's objective: the intercept is
  /// intercept_scaling times a weight that is penalised like the others.
  std::string solver = "lbfgs";
  int max_iter = 100;
  /// "multinomial": one softmax. "ovr": each class against the rest. "auto" is "ovr" for two classes and for the
  /// solvers "liblinear" and "dso", which have no other.
  std::string multi_class = "auto";
  std::uint64_t random_state = 0;  ///< Only for the solver "dso".
};

/// Its settings() say which multi_class was chosen. dual_gap() is empty if there is no penalty.
class LogisticRegression : public LinearClassifier<LogisticRegressionOptions> {
 public:
  using LinearClassifier::LinearClassifier;

  /// Rows x classes, even if there are two.
  [[nodiscard]] std::vector<double> predict_proba(const FeatureMatrix& features, const RunContext& context = {}) const;
  /// Their logarithms, which stay exact where the probabilities round to 0.
  [[nodiscard]] std::vector<double> predict_log_proba(const FeatureMatrix& features,
                                                      const RunContext& context = {}) const;
};

/// Fits with the same bits on any number of threads. Features need no scaling or centring, except for "dso".
[[nodiscard]] LogisticRegression fit_logistic_regression(const FeatureMatrix& features, Span<const std::int64_t> labels,
                                                         const LogisticRegressionOptions& options = {},
                                                         const RunContext& context = {},
                                                         const LinearClassifierExtras& extras = {});

void save(const LogisticRegression& model, const std::filesystem::path& path);
template <>
[[nodiscard]] LogisticRegression load<LogisticRegression>(const std::filesystem::path& path);

}  // namespace parlearn
