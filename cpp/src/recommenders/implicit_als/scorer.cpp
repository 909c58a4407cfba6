#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "recommenders/factor_models/latent_factor_scorer.hpp"
#include "recommenders/factor_models/trained_rows.hpp"
#include "recommenders/implicit_als/basis.hpp"
#include "recommenders/implicit_als/exact_solver.hpp"
#include "recommenders/implicit_als/fields.hpp"
#include "recommenders/implicit_als/fit.hpp"
#include "recommenders/implicit_als/settings.hpp"

namespace parlearn::detail {
namespace {

Matrix item_gram(const Matrix& items, Run& run) {
  const std::int64_t size = items.cols();
  require_memory(basis_bytes(size, run.threads()) + ExactSolver::bytes(size), "folding in a user");
  const std::vector<double> sums = gram_matrix(items.view(), run);
  const float underflow_bound = static_cast<float>(items.rows()) * std::numeric_limits<float>::min();
  Matrix gram(size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < size; ++col) gram.row(row)[col] = static_cast<float>(sums[(row * size) + col]);
    // Inflate the diagonal, so that rounding cannot make a singular matrix indefinite, and an entry whose squares
    // underflowed is still positive.
    gram.row(row)[row] = (gram.row(row)[row] * (1 + kGramRounding)) + underflow_bound;
  }
  return gram;
}

class ImplicitAlsScorer final : public LatentFactorScorerOf<ImplicitAlsOptions> {
 public:
  using LatentFactorScorerOf::LatentFactorScorerOf;

  [[nodiscard]] const ScorerKind& kind() const override { return kImplicitAlsKind; }

 private:
  [[nodiscard]] FoldedUser solve_user(const RecommenderState& model, EventRow history, Span<const float> recency,
                                      Run& run) const override;

  Lazy<Matrix> item_gram_;  // H'H of the item factors H
};

FoldedUser ImplicitAlsScorer::solve_user(const RecommenderState& model, EventRow history, Span<const float> recency,
                                         Run& run) const {
  const ImplicitAlsOptions& settings = options();
  const AlsObjective objective = objective_of(settings);
  std::vector<float> weights;
  double total_confidence = objective.exponent > 0 ? static_cast<double>(count_trained(model.items.counts)) : 0;
  for (std::int64_t place = 0; place < history.values.size(); ++place) {
    objective.check_value(history.values[place]);
    weights.push_back(objective.weight(history.values[place], recency.empty() ? 1 : recency[place]));
    total_confidence += extra_confidence(weights.back());
  }

  const Matrix& items = learned().items.factors;
  const Matrix& gram = item_gram_.get([&] { return item_gram(items, run); });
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

}  // namespace

const ScorerKind kImplicitAlsKind{RecommenderKind::kImplicitAls, OptionFields<ImplicitAlsOptions>::kKind,
                                  &ImplicitAlsScorer::read};

std::shared_ptr<Scorer> make_scorer(const ImplicitAlsOptions& resolved, FactorModel&& learned) {
  return std::make_shared<ImplicitAlsScorer>(resolved, std::move(learned));
}

}  // namespace parlearn::detail
