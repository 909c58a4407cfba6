#pragma once
// Support vector machines with kernels. Models are immutable, cheap to copy, and safe to use from many threads at once.
// Views last as long as any copy of the model does. Calls throw std::invalid_argument on a bad option, bad features,
// targets or weights; also MemoryLimitError and Interrupted.
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/linear_model.hpp"
#include "parlearn/load.hpp"

namespace parlearn {

namespace detail {
struct KernelSVMState;
struct KernelSVMAccess;
}  // namespace detail

struct KernelSVMOptions {
  /// "linear": x.y. "poly": (gamma x.y + coef0)^degree. "rbf": exp(-gamma |x - y|^2). "sigmoid": tanh(gamma x.y +
  /// coef0). "precomputed": the features are dense, and hold the kernel's values, a column for each training row.
  std::string kernel = "rbf";
  int degree = 3;
  std::optional<double> gamma;  ///< Left empty, 1 / (n_features times the variance of all the features' entries).
  double coef0 = 0;
  double tol = 1e-3;      ///< The largest violation of the optimality conditions, in the units of the decision values.
  double C = 1;           ///< The weight of the loss. Infinity gives a hard margin.
  bool shrinking = true;  ///< Set aside the variables that have settled at a bound, when that saves time.
  double cache_size = 200;  ///< Megabytes of kernel rows, for each problem that is being solved.
  int max_iter = -1;        ///< The most steps on two variables, for each problem; or -1 for no limit.
};

struct SVCOptions : KernelSVMOptions {
  bool probability = false;                     ///< Fit Platt's sigmoids by five-fold cross-validation.
  std::string decision_function_shape = "ovr";  ///< Or "ovo".
  bool break_ties = false;                      ///< Break ties in votes by decision values. It needs "ovr".
  std::uint64_t random_state = 0;               ///< Drives the folds of `probability`.
};

struct SVROptions : KernelSVMOptions {
  double epsilon = 0.1;  ///< Errors up to this size cost nothing.
};

/// What a fit may take besides its data. Both multiply C, and either may be left empty.
struct SVCExtras {
  RealSpan sample_weight;    ///< For each row; at least 0.
  ClassWeight class_weight;  ///< `balanced` counts rows, whatever their weights.
};

/// A problem's decision value is sum_i dual_coef_i kernel(support_vector_i, x) + intercept. Regression is one problem,
/// and so are two classes, with positive values for the second. More classes have a problem for each pair, in the order
/// (0, 1), (0, 2), ..., (1, 2), ..., with positive values for the first.
class KernelSVM {
 public:
  [[nodiscard]] std::int64_t n_features() const;
  [[nodiscard]] std::int64_t n_samples() const;  ///< In training.
  [[nodiscard]] std::int64_t n_problems() const;
  [[nodiscard]] Span<const std::int32_t> support() const;    ///< The support vectors' rows, class after class.
  [[nodiscard]] Span<const std::int32_t> n_support() const;  ///< For each class, or one for regression.
  /// In double, and sparse if the training rows were. It is empty with a precomputed kernel.
  [[nodiscard]] FeatureMatrix support_vectors() const;
  /// A column for each support vector, and a row for each class other than its own; or one row for regression.
  [[nodiscard]] MatrixView<const double> dual_coef() const;
  [[nodiscard]] Span<const double> intercept() const;  ///< For each problem.
  /// n_problems x n_features. Throws std::invalid_argument unless the kernel is linear.
  [[nodiscard]] MatrixView<const double> coef(const RunContext& context = {}) const;
  [[nodiscard]] Span<const std::int64_t> n_iter() const;  ///< For each problem, the steps on two variables.
  [[nodiscard]] bool converged() const;                   ///< False if max_iter ended some problem.

 protected:
  explicit KernelSVM(std::shared_ptr<const detail::KernelSVMState> state);

 private:
  friend struct detail::KernelSVMAccess;
  std::shared_ptr<const detail::KernelSVMState> state_;
};

class SVC : public KernelSVM {
 public:
  [[nodiscard]] const SVCOptions& settings() const { return settings_; }  ///< With gamma filled in.
  [[nodiscard]] Span<const std::int64_t> classes() const;                 ///< Ascending.
  [[nodiscard]] Span<const double> class_weight() const;                  ///< For each class.
  /// For each pair, the first class has the probability 1 / (1 + exp(A value + B)), where the decision value is signed
  /// to be positive for that class. They are empty without `probability`.
  [[nodiscard]] Span<const double> prob_a() const;
  [[nodiscard]] Span<const double> prob_b() const;

  /// The label that wins most pairs.
  [[nodiscard]] std::vector<std::int64_t> predict(const FeatureMatrix& features, const RunContext& context = {}) const;
  /// Rows x n_problems with two classes or "ovo". Otherwise rows x classes: the votes, plus less than a third for the
  /// sum of the class's decision values.
  [[nodiscard]] std::vector<double> decision_function(const FeatureMatrix& features,
                                                      const RunContext& context = {}) const;
  /// Rows x classes. Throws std::invalid_argument unless it was fitted with `probability`.
  [[nodiscard]] std::vector<double> predict_proba(const FeatureMatrix& features, const RunContext& context = {}) const;

  /// The same model, with other values of the options that only predictions depend on.
  [[nodiscard]] SVC with_decisions(const std::string& decision_function_shape, bool break_ties) const;

 private:
  friend struct detail::KernelSVMAccess;
  SVC(std::shared_ptr<const detail::KernelSVMState> state, SVCOptions settings);
  SVCOptions settings_;
};

class SVR : public KernelSVM {
 public:
  [[nodiscard]] const SVROptions& settings() const { return settings_; }  ///< With gamma filled in.
  [[nodiscard]] std::vector<double> predict(const FeatureMatrix& features, const RunContext& context = {}) const;

 private:
  friend struct detail::KernelSVMAccess;
  SVR(std::shared_ptr<const detail::KernelSVMState> state, SVROptions settings);
  SVROptions settings_;
};

/// Fits each class against each other, with the same bits on any number of threads.
[[nodiscard]] SVC fit_svc(const FeatureMatrix& features, Span<const std::int64_t> labels,
                          const SVCOptions& options = {}, const RunContext& context = {}, const SVCExtras& extras = {});

/// Fits epsilon-insensitive regression, with the same bits on any number of threads.
[[nodiscard]] SVR fit_svr(const FeatureMatrix& features, Span<const double> targets, const SVROptions& options = {},
                          const RunContext& context = {}, RealSpan sample_weight = {});

void save(const SVC& model, const std::filesystem::path& path);
void save(const SVR& model, const std::filesystem::path& path);
template <>
[[nodiscard]] SVC load<SVC>(const std::filesystem::path& path);
template <>
[[nodiscard]] SVR load<SVR>(const std::filesystem::path& path);

}  // namespace parlearn
