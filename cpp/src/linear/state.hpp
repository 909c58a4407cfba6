#pragma once
// A fitted linear model. A solver fills a LinearState and publishes it as its own class, which is declared as
//   class Lasso : public LinearRegressor<LassoOptions> { public: using LinearRegressor::LinearRegressor; };
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "parlearn/linear_model.hpp"

namespace parlearn::detail {

/// The fields are LinearModel's.
struct LinearState {
  LinearState() = default;
  /// All zeros. Throws MemoryLimitError.
  LinearState(std::int64_t n_outputs, std::int64_t n_columns, Run& run);

  std::int64_t n_features = 0;
  std::vector<double> coef;
  std::vector<double> intercept;
  std::vector<std::int64_t> classes;  ///< Empty for a regressor.
  std::vector<std::int32_t> n_iter;
  std::vector<double> dual_gap;
  bool converged = true;
  std::string solver;
  std::vector<Progress> history;
  /// What else one kind of model keeps, such as a path's errors. Files hold each as the tensor findings.NAME.
  std::map<std::string, std::vector<double>> findings;

  [[nodiscard]] std::int64_t n_outputs() const { return static_cast<std::int64_t>(intercept.size()); }
  [[nodiscard]] MatrixView<double> coef_rows() { return {coef.data(), n_outputs(), n_features}; }
  [[nodiscard]] MatrixView<const double> coef_rows() const { return {coef.data(), n_outputs(), n_features}; }
  /// Empty if there is none.
  [[nodiscard]] Span<const double> finding(const std::string& name) const;
};

/// So that no score of usable features overflows.
inline constexpr double kMaxCoefficient = 1e250;

/// Throws DivergenceError unless every coefficient and intercept is within kMaxCoefficient.
std::shared_ptr<const LinearState> make_checked_state(LinearState state);

struct LinearAccess {
  static const LinearState& state(const LinearModel& model) { return *model.state_; }

  template <class Model, class Options>
  static Model publish(LinearState state, Options settings) {
    return Model(make_checked_state(std::move(state)), std::move(settings));
  }
};

}  // namespace parlearn::detail
