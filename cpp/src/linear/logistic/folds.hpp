#pragma once
// The two sides of a classifier's folds.
#include <vector>

#include "linalg/data_matrix.hpp"
#include "linear/inputs.hpp"
#include "parlearn/fold.hpp"

namespace parlearn::detail::logistic {

/// Each fold holds out a run of every class's rows, as scikit-learn's StratifiedKFold does.
class StratifiedFolds {
 public:
  StratifiedFolds(const LabeledRows& rows, int count);

  [[nodiscard]] std::vector<Fold> views() const;

 private:
  std::vector<std::vector<std::int64_t>> train_;
  std::vector<std::vector<std::int64_t>> test_;
};

/// The same rows and class weights, under a fold's sample weights.
LabeledRows training_rows(const LabeledRows& rows, std::vector<double> sample_weights);

/// Weighted means over test rows.
struct TestScores {
  double accuracy = 0;
  double log_loss = 0;
};

class TestRows {
 public:
  TestRows(const FeatureMatrix& features, const LabeledRows& rows, const std::vector<double>& weights);

  [[nodiscard]] TestScores score(const LinearState& model, bool is_softmax, Run& run) const;

 private:
  DataMatrix matrix_;
  std::vector<std::int32_t> codes_;
  std::vector<double> weights_;
  std::int64_t n_classes_;
};

}  // namespace parlearn::detail::logistic
