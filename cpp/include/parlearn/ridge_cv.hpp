#pragma once
// Ridge regression and classification, with the penalty chosen by leave-one-out cross-validation. One decomposition of
// the Gram matrix of the data's shorter side gives every row's error at every alpha.
#include <filesystem>
#include <functional>
#include <vector>

#include "parlearn/least_squares.hpp"

namespace parlearn {

struct RidgeCVOptions {
  bool fit_intercept = true;
  bool alpha_per_target = false;  ///< Each target chooses an alpha of its own.
  bool store_cv_results = false;  ///< Keeps RidgeSearch::cv_results.
};

struct RidgeClassifierCVOptions : RidgeCVOptions {};

/// Any part may be left empty. Higher scores are better. The functions run on the calling thread.
struct RidgeCVExtras : LinearClassifierExtras {
  /// Of equally good ones, the first wins. Left empty, they are 0.1, 1 and 10; and if the best of those is the first or
  /// the last, also the powers of ten beyond it, one of which wins if it scores 0.1% better.
  Span<const double> alphas;
  /// Scores one alpha's leave-one-out predictions, rows x targets, in place of minus their mean squared error. It gives
  /// one score, or with alpha_per_target one for each. A row of weight 0 has NaN.
  std::function<std::vector<double>(MatrixView<const double> predictions)> score_predictions;
  /// Gives a score for each of some alphas, as from folds, in place of leave-one-out.
  std::function<std::vector<double>(const std::vector<double>& alphas)> score_alphas;
};

/// What was tried and chosen. Its views last as long as any copy of the model does.
struct RidgeSearch {
  Span<const double> alpha;       ///< One, or with alpha_per_target one for each.
  Span<const double> best_score;  ///< Likewise.
  Span<const double> alphas;      ///< Those tried.
  /// Rows x targets x alphas, if asked for: weighted squared errors, or with score_predictions the predictions.
  Span<const double> cv_results;
};

class RidgeCV : public LinearRegressor<RidgeCVOptions> {
 public:
  using LinearRegressor::LinearRegressor;
  [[nodiscard]] RidgeSearch search() const;
};

/// As RidgeClassifier.
class RidgeClassifierCV : public LinearClassifier<RidgeClassifierCVOptions> {
 public:
  using LinearClassifier::LinearClassifier;
  [[nodiscard]] RidgeSearch search() const;
};

[[nodiscard]] RidgeCV fit_ridge_cv(const FeatureMatrix& features, Targets targets, const RidgeCVOptions& options = {},
                                   const RunContext& context = {}, const RidgeCVExtras& extras = {});
[[nodiscard]] RidgeClassifierCV fit_ridge_classifier_cv(const FeatureMatrix& features, LabelTable labels,
                                                        const RidgeClassifierCVOptions& options = {},
                                                        const RunContext& context = {},
                                                        const RidgeCVExtras& extras = {});

void save(const RidgeCV& model, const std::filesystem::path& path);
void save(const RidgeClassifierCV& model, const std::filesystem::path& path);

template <>
[[nodiscard]] RidgeCV load<RidgeCV>(const std::filesystem::path& path);
template <>
[[nodiscard]] RidgeClassifierCV load<RidgeClassifierCV>(const std::filesystem::path& path);

}  // namespace parlearn
