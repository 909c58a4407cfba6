#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/latent_factor_scorer.hpp"
#include "recommenders/factorization/fields.hpp"
#include "recommenders/factorization/fit.hpp"
#include "recommenders/factorization/row_solver.hpp"
#include "recommenders/factorization/settings.hpp"

namespace parlearn::detail {

namespace {

double clip(const RecommenderState& model, double rating) { return std::clamp(rating, model.lowest, model.highest); }

double bias_of(const ModelSide& side, Span<const float> biases, std::int32_t index) {
  return is_trained(side, index) ? biases[index] : 0.0;
}

class RatingScorer final : public LatentFactorScorerOf<MatrixFactorizationOptions>, public RatingPredictor {
 public:
  using LatentFactorScorerOf::LatentFactorScorerOf;

  [[nodiscard]] const ScorerKind& kind() const override { return kMatrixFactorizationKind; }
  [[nodiscard]] const RatingPredictor* ratings() const override { return this; }

  [[nodiscard]] double rating(const RecommenderState& model, std::int32_t user, std::int32_t item) const override {
    const FactorSide& users = learned().users;
    const FactorSide& items = learned().items;
    const double biases = bias_of(model.users, users.biases, user) + bias_of(model.items, items.biases, item);
    if (!is_trained(model.users, user) || !is_trained(model.items, item)) return clip(model, model.mean + biases);
    return clip(model, model.global_bias + biases +
                           wide_dot(users.factors.row(user), items.factors.row(item), items.factors.cols()));
  }

  [[nodiscard]] double baseline(const RecommenderState& model, std::int32_t user, std::int32_t item) const override {
    return clip(model, model.mean + bias_of(model.users, learned().users.baseline_biases, user) +
                           bias_of(model.items, learned().items.baseline_biases, item));
  }

 private:
  [[nodiscard]] FoldedUser solve_user(const RecommenderState& model, EventRow history, Span<const float> /*recency*/,
                                      Run& run) const override;
};

FoldedUser RatingScorer::solve_user(const RecommenderState& model, EventRow history, Span<const float> /*recency*/,
                                    Run& run) const {
  const MatrixFactorizationOptions& settings = options();
  const Span<const std::int32_t> items = history.items;
  // The history's items are copied in the solvers' units, so that no square leaves float32's range.
  const Units units(std::max(std::abs(model.highest - model.global_bias), std::abs(model.lowest - model.global_bias)));
  const std::int64_t n_factors = learned().items.factors.cols();
  Side partner_rows(static_cast<std::int32_t>(items.size()), n_factors);
  std::vector<std::int32_t> partners(items.size());
  std::iota(partners.begin(), partners.end(), 0);
  for (std::int64_t place = 0; place < items.size(); ++place) {
    scale_row(learned().items.factors.row(items[place]), 1 / units.factor, n_factors, partner_rows.factors.row(place));
    partner_rows.biases[place] = learned().items.biases[items[place]] / units.rating;
  }
  const kernels::RowProblem problem{partners.data(),
                                    history.values.data(),
                                    items.size(),
                                    1 / units.rating,
                                    partner_rows.factors.row(0),
                                    partner_rows.biases.data(),
                                    partner_rows.factors.stride()};
  const Objective objective = objective_of(settings, units);
  const kernels::RowPenalty penalty = objective.at(items.size());

  FoldedUser user{Matrix(1, n_factors), 0};
  float* row = user.factors.row(0);
  RowSolver solver(n_factors);
  run.team(1, [&](int thread, int /*team_size*/) {
    if (!objective.nonnegative) {
      // Exact arithmetic would end within rank + 1 steps; rounding can need as many again.
      const auto steps = static_cast<int>(2 * (std::min(n_factors, items.size()) + 2));
      solver.conjugate_gradient(problem, penalty, {steps, 1}, row, user.bias);
      return;
    }
    constexpr int kMaxCycles = 1000;
    constexpr float kTolerance = 1e-6F;
    std::vector<float> before(n_factors);
    for (int cycle = 0; cycle < kMaxCycles && !run.stopping(thread); ++cycle) {
      std::copy_n(row, n_factors, before.begin());
      solver.coordinate_descent(problem, penalty, true, row, user.bias);
      const auto has_converged = [](float old, float now) { return std::abs(now - old) <= kTolerance; };
      if (std::equal(before.begin(), before.end(), row, has_converged)) break;
    }
  });
  scale_row(row, units.factor, n_factors, row);
  user.bias *= units.rating;
  return user;
}

}  // namespace

const ScorerKind kMatrixFactorizationKind{RecommenderKind::kMatrixFactorization,
                                          OptionFields<MatrixFactorizationOptions>::kKind, &RatingScorer::read, true};

std::shared_ptr<Scorer> make_scorer(const MatrixFactorizationOptions& resolved, FactorModel&& learned) {
  return std::make_shared<RatingScorer>(resolved, std::move(learned));
}

}  // namespace parlearn::detail
