#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/fold.hpp"
#include "parlearn/logistic_regression.hpp"

namespace parlearn {

/// The search replaces C. The solver cannot be "dso".
struct LogisticRegressionCVOptions : LogisticRegressionOptions {
  /// How many values of C to try, from 1e-4 to 1e4 in equal ratios. Left out, ten; and that grid grows at either end
  /// for as long as the test rows gain by it.
  std::optional<int> Cs;
  int cv = 5;                        ///< Stratified folds: each holds out a run of every class's rows.
  std::string scoring = "accuracy";  ///< Or "neg_log_loss". Of equal scores, the lower log loss wins.
  bool refit = true;                 ///< Fit all rows at the end. Otherwise, average each fold's best model.
};

/// Each part that is given replaces an option. It takes no starting coefficients.
struct LogisticRegressionCVExtras : LinearClassifierExtras {
  Span<const double> Cs;
  Span<const double> l1_ratios;
  std::vector<Fold> folds;
  /// Scores a fold's model on its test rows; higher is better. It runs on the calling thread.
  std::function<double(const LogisticRegression& model, std::int64_t fold)> scorer;
};

/// What was tried. The tables are indexed by fold, l1_ratio and C, in that order.
struct LogisticSearch {
  Span<const double> Cs;
  Span<const double> l1_ratios;
  Span<const double> scores;
  Span<const double> n_iter;
  Span<const double> coefs_paths;  ///< For each fit and output, the coefficients and then the intercept.
};

/// Its settings() have the C and the l1_ratio that were chosen.
class LogisticRegressionCV : public LinearClassifier<LogisticRegressionCVOptions> {
 public:
  using LinearClassifier::LinearClassifier;

  [[nodiscard]] LogisticSearch search() const;
  /// As LogisticRegression's.
  [[nodiscard]] std::vector<double> predict_proba(const FeatureMatrix& features, const RunContext& context = {}) const;
  [[nodiscard]] std::vector<double> predict_log_proba(const FeatureMatrix& features,
                                                      const RunContext& context = {}) const;
};

/// Folds run side by side on one copy of the data, with the same bits on any number of threads.
[[nodiscard]] LogisticRegressionCV fit_logistic_regression_cv(const FeatureMatrix& features,
                                                              Span<const std::int64_t> labels,
                                                              const LogisticRegressionCVOptions& options = {},
                                                              const RunContext& context = {},
                                                              const LogisticRegressionCVExtras& extras = {});

void save(const LogisticRegressionCV& model, const std::filesystem::path& path);
template <>
[[nodiscard]] LogisticRegressionCV load<LogisticRegressionCV>(const std::filesystem::path& path);

}  // namespace parlearn
