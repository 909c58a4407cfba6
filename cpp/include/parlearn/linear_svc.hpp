#pragma once
#include <cstdint>
#include <filesystem>
#include <string>

#include "parlearn/linear_model.hpp"
#include "parlearn/load.hpp"

namespace parlearn {

/// Each class against the rest minimises penalty(w) + C sum_i weight_i loss(y_i w.x_i), with y_i = 1 or -1. The history
/// and the duality gaps are in those units. The intercept is intercept_scaling times one more weight, which is
/// penalised like the others. Among more than two classes, a class's weight counts only in its own problem.
struct LinearSVCOptions {
  std::string penalty = "l2";          ///< |w|^2 / 2. Or "l1", for the squared hinge only.
  std::string loss = "squared_hinge";  ///< Or "hinge".
  /// A fit has converged once its duality gap is at most this share of the objective. Solvers other than "dso" go on
  /// to tol / 100 for the hinge or the L1 penalty, and otherwise to tol^2 / 100.
  double tol = 1e-4;
  double C = 1;
  bool fit_intercept = true;
  double intercept_scaling = 1;
  std::uint64_t random_state = 0;  ///< Drives the order in which "dcd" and "dso" visit the data.
  int max_iter = 1000;             ///< The most passes and Newton steps, for each class.
  /// "dcd": dual coordinate descent. "newton": Newton's method. "dso": the saddle-point method. "auto": Newton's method
  /// for tall data with few features, and otherwise descent, which hands over to it if it is slow.
  std::string solver = "auto";
};

/// Its history has the objective as `loss`, and the duality gap as `validation`.
class LinearSVC : public LinearClassifier<LinearSVCOptions> {
 public:
  using LinearClassifier::LinearClassifier;
};

/// Fits a linear support vector machine, with the same bits on any number of threads. It refuses starting coefficients.
[[nodiscard]] LinearSVC fit_linear_svc(const FeatureMatrix& features, Span<const std::int64_t> labels,
                                       const LinearSVCOptions& options = {}, const RunContext& context = {},
                                       const LinearClassifierExtras& extras = {});

void save(const LinearSVC& model, const std::filesystem::path& path);
template <>
[[nodiscard]] LinearSVC load<LinearSVC>(const std::filesystem::path& path);

}  // namespace parlearn
