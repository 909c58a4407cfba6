#pragma once
// Least squares, plain and with a penalty on the coefficients' squares. Sums are in float64, whatever the features are,
// and the bits are the same on any number of threads. solver() is "cholesky", "qr", "svd", "nnls" or "sparse_cg".
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/linear_model.hpp"
#include "parlearn/load.hpp"

namespace parlearn {

/// Minimises the sum of weight (y - x . coef - intercept)^2. Of many minimisers, it gives the shortest coef.
struct LinearRegressionOptions {
  bool fit_intercept = true;
  bool positive = false;  ///< Keeps every coefficient at 0 or above.
  /// For dense features, singular values up to this share of the largest count as 0. Left empty, a feature counts as
  /// dependent on others only if it is so to within rounding, whatever its units.
  /// For sparse features it is as RidgeOptions::tol, and 1e-6 if left empty.
  std::optional<double> tol;
};

/// Minimises the sum of weight (y - x . coef - intercept)^2, plus alpha |coef|^2.
struct RidgeOptions {
  double alpha = 1;
  std::vector<double> target_alphas;  ///< One for each target, in place of `alpha`.
  bool fit_intercept = true;
  bool positive = false;  ///< Keeps every coefficient at 0 or above.
  /// A hint. "lsqr" and "sparse_cg" ask for conjugate gradients, "cholesky" for a direct solve, and "svd" for an
  /// orthogonal one. "auto", "sag", "saga" and "lbfgs" choose by the shape.
  std::string solver = "auto";
  std::optional<int> max_iter;  ///< Of conjugate gradients. Left empty, ten for each feature, and at least 1,000.
  double tol = 1e-4;            ///< They stop once the gradient is within a tenth of this share of its first size.
};

struct RidgeClassifierOptions : RidgeOptions {};

/// One column with each row's class; or several of 0 and 1, for labels of which a row may have many.
class LabelTable : public MatrixView<const std::int64_t> {
 public:
  LabelTable(MatrixView<const std::int64_t> values) : MatrixView(values) {}
  /// One column, from a std::vector, a std::array or a Span.
  template <class Container, class = decltype(std::declval<const Container&>().size())>
  LabelTable(const Container& values) : MatrixView(values.data(), static_cast<std::int64_t>(values.size()), 1) {}
};

class LinearRegression : public LinearRegressor<LinearRegressionOptions> {
 public:
  using LinearRegressor::LinearRegressor;

  /// Of the centred and weighted features, largest first. Empty if those are sparse, or with `positive`.
  [[nodiscard]] Span<const double> singular_values() const;
  /// Their rank, where singular_values() is not empty.
  [[nodiscard]] std::optional<std::int64_t> rank() const;
};

class Ridge : public LinearRegressor<RidgeOptions> {
 public:
  using LinearRegressor::LinearRegressor;
};

/// Ridge regression on targets of 1 for a row's class, and -1 for the others. After a fit to several columns of labels,
/// classes() is empty and predict() throws: a row has the labels for which decision_function() is above 0.
class RidgeClassifier : public LinearClassifier<RidgeClassifierOptions> {
 public:
  using LinearClassifier::LinearClassifier;
};

/// None needs a start, so of the extras they read only the weights.
[[nodiscard]] LinearRegression fit_linear_regression(const FeatureMatrix& features, Targets targets,
                                                     const LinearRegressionOptions& options = {},
                                                     const RunContext& context = {}, const LinearExtras& extras = {});
[[nodiscard]] Ridge fit_ridge(const FeatureMatrix& features, Targets targets, const RidgeOptions& options = {},
                              const RunContext& context = {}, const LinearExtras& extras = {});
[[nodiscard]] RidgeClassifier fit_ridge_classifier(const FeatureMatrix& features, LabelTable labels,
                                                   const RidgeClassifierOptions& options = {},
                                                   const RunContext& context = {},
                                                   const LinearClassifierExtras& extras = {});

void save(const LinearRegression& model, const std::filesystem::path& path);
void save(const Ridge& model, const std::filesystem::path& path);
void save(const RidgeClassifier& model, const std::filesystem::path& path);

template <>
[[nodiscard]] LinearRegression load<LinearRegression>(const std::filesystem::path& path);
template <>
[[nodiscard]] Ridge load<Ridge>(const std::filesystem::path& path);
template <>
[[nodiscard]] RidgeClassifier load<RidgeClassifier>(const std::filesystem::path& path);

}  // namespace parlearn
