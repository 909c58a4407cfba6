#include "recommend/fold_in.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "ranking/als/basis.hpp"
#include "ranking/als/exact_solver.hpp"
#include "ranking/als/settings.hpp"

namespace parlearn::detail {
namespace {

Matrix item_gram(const Matrix& items, Run& run) {
  const std::int64_t size = items.cols();
  require_memory(basis_bytes(size, run.threads()) + ExactSolver::bytes(size), "folding in a user");
  const std::vector<double> sums = gram_matrix(items.view(), run);
  const float most_underflow = static_cast<float>(items.rows()) * std::numeric_limits<float>::min();
  Matrix gram(size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < size; ++col) gram.row(row)[col] = static_cast<float>(sums[(row * size) + col]);
    // Rounding must not make a singular matrix indefinite, nor underflow leave a tiny factor free of cost.
    gram.row(row)[row] = (gram.row(row)[row] * (1 + kGramRounding)) + most_underflow;
  }
  return gram;
}

}  // namespace

FoldedUser fold_in(const RecommenderState& model, const ImplicitAlsOptions& settings, UserHistory history, Run& run) {
  const AlsObjective objective = objective_of(settings);
  std::vector<float> weights;
  double total_confidence = objective.exponent > 0 ? static_cast<double>(count_trained(model.items.counts)) : 0;
  for (const float value : history.values) {
    objective.check_value(value);
    weights.push_back(objective.weight(value));
    total_confidence += extra_confidence(weights.back());
  }

  const Matrix& items = model.items.factors;
  const Matrix& gram = model.item_gram.get([&] { return item_gram(items, run); });
  const double penalty = objective.penalty(objective.frequency(total_confidence));
  ExactSolver solver(items.cols());
  const MatrixView<double> system = solver.start();
  for (std::int64_t row = 0; row < items.cols(); ++row) {
    std::copy_n(gram.row(row), row + 1, system.row(row));
    system(row, row) += penalty;
  }
  FoldedUser user{Matrix(1, items.cols()), 0};
  solver.solve(items, history.items, weights.data(), user.factors.row(0));
  return user;
}

}  // namespace parlearn::detail
