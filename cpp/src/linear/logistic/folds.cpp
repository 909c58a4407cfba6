#include "linear/logistic/folds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>

#include "core/memory.hpp"
#include "linear/logistic/probabilities.hpp"
#include "linear/logistic/vectors.hpp"

namespace parlearn::detail::logistic {

StratifiedFolds::StratifiedFolds(const LabeledRows& rows, int count) {
  const std::int64_t n_rows = size_of(rows.codes);
  if (count > n_rows) {
    throw std::invalid_argument("cv=" + std::to_string(count) +
                                " needs as many samples, but X has n_samples=" + std::to_string(n_rows));
  }
  require_memory(8.0 * count * static_cast<double>(n_rows), "the folds of cv");
  std::vector<std::vector<std::int64_t>> members(rows.n_classes());
  for (std::int64_t row = 0; row < n_rows; ++row) members[rows.codes[row]].push_back(row);
  std::sort(members.begin(), members.end());  // by first appearance
  // Assigning rows round robin, class after class, gives each fold's share of a class; the shares are then taken in
  // runs.
  train_.resize(count);
  test_.resize(count);
  std::int64_t n_dealt = 0;
  for (const std::vector<std::int64_t>& own : members) {
    std::vector<std::int64_t> folds(own.size());
    for (std::int64_t& fold : folds) fold = n_dealt++ % count;
    std::sort(folds.begin(), folds.end());
    for (std::size_t at = 0; at < own.size(); ++at) {
      for (int fold = 0; fold < count; ++fold) (fold == folds[at] ? test_ : train_)[fold].push_back(own[at]);
    }
  }
}

std::vector<Fold> StratifiedFolds::views() const {
  std::vector<Fold> folds(test_.size());
  for (std::size_t fold = 0; fold < folds.size(); ++fold) folds[fold] = {train_[fold], test_[fold]};
  return folds;
}

LabeledRows training_rows(const LabeledRows& rows, std::vector<double> sample_weights) {
  const auto with_total = [](Vector values) {
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    if (total == 0) throw std::invalid_argument("class_weight is zero for every training row of a fold of cv");
    return RowWeights{std::move(values), total};
  };
  Vector weights = sample_weights;
  for (std::size_t row = 0; row < weights.size(); ++row) weights[row] *= rows.class_weights[rows.codes[row]];
  return {rows.classes, rows.codes, with_total(std::move(sample_weights)), rows.class_weights,
          with_total(std::move(weights))};
}

TestRows::TestRows(const FeatureMatrix& features, const LabeledRows& rows, const std::vector<double>& weights)
    : n_classes_(rows.n_classes()) {
  std::vector<std::int32_t> chosen;
  for (std::int32_t row = 0; row < size_of(weights); ++row) {
    if (weights[row] == 0) continue;
    chosen.push_back(row);
    codes_.push_back(rows.codes[row]);
    weights_.push_back(weights[row]);
  }
  matrix_ = DataMatrix(features).subset(std::move(chosen));
}

TestScores TestRows::score(const LinearState& model, bool is_softmax, Run& run) const {
  const std::int64_t width = model.n_outputs();
  const DenseMatrix<double> coef(model.n_features, width);
  for (std::int64_t col = 0; col < model.n_features; ++col) {
    for (std::int64_t at = 0; at < width; ++at) coef(col, at) = model.coef_rows()(at, col);
  }
  Vector table(matrix_.rows() * width);
  matrix_.multiply<double>(as_input<double>(coef), {table.data(), matrix_.rows(), width}, run);

  // As in scikit-learn, so that a class that the training rows lack does not swamp the rest.
  const double least_logarithm = std::log(std::numeric_limits<double>::epsilon());
  Vector logarithms(n_classes_);
  TestScores sums;
  for (std::int64_t row = 0; row < matrix_.rows(); ++row) {
    double* scores = &table[row * width];
    for (std::int64_t at = 0; at < width; ++at) scores[at] += model.intercept[at];
    const std::int64_t best =
        width == 1 ? std::int64_t{scores[0] > 0} : std::max_element(scores, scores + width) - scores;
    if (best == codes_[row]) sums.accuracy += weights_[row];
    row_log_probabilities(scores, n_classes_, is_softmax, logarithms.data());
    sums.log_loss -= weights_[row] * std::max(logarithms[codes_[row]], least_logarithm);
  }
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  return {sums.accuracy / total, sums.log_loss / total};
}

}  // namespace parlearn::detail::logistic
