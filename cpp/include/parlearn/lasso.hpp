#pragma once
// Least squares with an L1 penalty. With sample weights s that add up to S, each output minimises
//   sum_i s_i (y_i - x_i w - b)^2 / (2 S) + alpha l1_ratio |w|_1 + alpha (1 - l1_ratio) |w|^2 / 2,
// where the lasso has l1_ratio = 1. Results have the same bits on any number of threads.
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "parlearn/fold.hpp"
#include "parlearn/linear_model.hpp"
#include "parlearn/load.hpp"

namespace parlearn {

struct CoordinateDescentOptions {
  int max_iter = 1000;  ///< The most sweeps over working sets, for each alpha.
  /// A fit has converged once its duality gap is at most this times the mean square of y, less its mean if there is an
  /// intercept. It aims for a tenth of that.
  double tol = 1e-4;
  bool positive = false;             ///< Keeps coefficients at or above 0.
  std::string selection = "cyclic";  ///< Or "random": the order of features in a sweep.
  std::uint64_t random_state = 0;
};

struct LassoOptions : CoordinateDescentOptions {
  double alpha = 1;
  bool fit_intercept = true;
};

struct ElasticNetOptions : LassoOptions {
  double l1_ratio = 0.5;
};

class Lasso : public LinearRegressor<LassoOptions> {
 public:
  using LinearRegressor::LinearRegressor;
};

class ElasticNet : public LinearRegressor<ElasticNetOptions> {
 public:
  using LinearRegressor::LinearRegressor;
};

/// Fits each column of `targets` on its own.
[[nodiscard]] Lasso fit_lasso(const FeatureMatrix& features, Targets targets, const LassoOptions& options = {},
                              const RunContext& context = {}, const LinearExtras& extras = {});
[[nodiscard]] ElasticNet fit_elastic_net(const FeatureMatrix& features, Targets targets,
                                         const ElasticNetOptions& options = {}, const RunContext& context = {},
                                         const LinearExtras& extras = {});

/// Unless alphas are given, they fall geometrically from the least at which every coefficient is 0.
struct LassoPathOptions : CoordinateDescentOptions {
  int n_alphas = 100;
  double eps = 1e-3;  ///< The last alpha over the first.
};

/// Any part may be left empty. `coef` is where a path starts; cross-validation starts from zeros.
struct LassoPathExtras : LinearExtras {
  Span<const double> alphas;  ///< In any order.
};

/// A solution for each alpha.
struct LassoPath {
  std::vector<double> alphas;  ///< Falling.
  /// Compressed sparse rows: the nonzero coefficients at alphas[a] are at offsets[a] to offsets[a + 1].
  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  std::vector<double> dual_gaps;
  std::vector<std::int32_t> n_iters;
  bool converged = true;  ///< At every alpha.
};

/// Solves for one target at each alpha, from the solution before. There is no intercept.
[[nodiscard]] LassoPath lasso_path(const FeatureMatrix& features, Targets targets, const LassoPathOptions& options = {},
                                   const RunContext& context = {}, const LassoPathExtras& extras = {});
[[nodiscard]] LassoPath enet_path(const FeatureMatrix& features, Targets targets, double l1_ratio,
                                  const LassoPathOptions& options = {}, const RunContext& context = {},
                                  const LassoPathExtras& extras = {});

struct LassoCVOptions : LassoPathOptions {
  bool fit_intercept = true;
  int cv = 5;  ///< Unless folds are given, this many runs of consecutive rows are each held out.
};

struct ElasticNetCVOptions : LassoCVOptions {
  double l1_ratio = 0.5;  ///< Unless several are given.
};

struct LassoCVExtras : LassoPathExtras {
  std::vector<Fold> folds;
};

struct ElasticNetCVExtras : LassoCVExtras {
  Span<const double> l1_ratios;
};

/// What cross-validation tried and chose. Its views last as long as any copy of the model does.
struct PenaltySearch {
  double alpha = 0;
  double l1_ratio = 1;
  Span<const double> l1_ratios;
  MatrixView<const double> alphas;    ///< A falling row for each of l1_ratios.
  MatrixView<const double> mse_path;  ///< A row for each entry of alphas, with the test error of each fold.
};

class LassoCV : public LinearRegressor<LassoCVOptions> {
 public:
  using LinearRegressor::LinearRegressor;
  [[nodiscard]] PenaltySearch search() const;
};

class ElasticNetCV : public LinearRegressor<ElasticNetCVOptions> {
 public:
  using LinearRegressor::LinearRegressor;
  [[nodiscard]] PenaltySearch search() const;
};

/// Runs a path on each fold, and fits all rows with the penalty whose mean test error is least. There is one target.
/// With the default eps and no listed alphas, the grid is stretched to smaller alphas for as long as that helps.
[[nodiscard]] LassoCV fit_lasso_cv(const FeatureMatrix& features, Targets targets, const LassoCVOptions& options = {},
                                   const RunContext& context = {}, const LassoCVExtras& extras = {});
[[nodiscard]] ElasticNetCV fit_elastic_net_cv(const FeatureMatrix& features, Targets targets,
                                              const ElasticNetCVOptions& options = {}, const RunContext& context = {},
                                              const ElasticNetCVExtras& extras = {});

void save(const Lasso& model, const std::filesystem::path& path);
void save(const ElasticNet& model, const std::filesystem::path& path);
void save(const LassoCV& model, const std::filesystem::path& path);
void save(const ElasticNetCV& model, const std::filesystem::path& path);
template <>
[[nodiscard]] Lasso load<Lasso>(const std::filesystem::path& path);
template <>
[[nodiscard]] ElasticNet load<ElasticNet>(const std::filesystem::path& path);
template <>
[[nodiscard]] LassoCV load<LassoCV>(const std::filesystem::path& path);
template <>
[[nodiscard]] ElasticNetCV load<ElasticNetCV>(const std::filesystem::path& path);

}  // namespace parlearn
