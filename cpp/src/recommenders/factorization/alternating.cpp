// ALS (Zhou, Wilkinson, Schreiber and Pan, 2008) and CCD: all users against fixed items, then the reverse.
// They differ only in how a row is improved. A rank solves its own users, and then its range of the items.
#include <vector>

#include "events/distributed_transpose.hpp"
#include "recommenders/factorization/row_solver.hpp"
#include "recommenders/factorization/solver.hpp"

namespace parlearn::detail {
namespace {

// Each pass starts from the last one's rows, so a few steps do as well as an exact solve. Beyond one block of
// factors they are also faster: O(k) an entry against O(k^2).
// Over-relaxation by 1.3, as in SOR, saves about a pass in five.
constexpr kernels::RowCgOptions kCgOptions{3, 1.3F};

class Alternating final : public Solver {
 public:
  Alternating(const Problem& problem, Method method, Run& run)
      : problem_(problem), by_item_(problem.ratings, kRowSolveCost, run), method_(method) {}

  double pass(Parameters& parameters, const Objective& objective, double /*rate_scale*/, Run& run) override {
    Side& users = parameters.users;
    Side& items = parameters.items;
    half_pass(problem_.ratings, users, 0, items.factors, items.biases, objective, run);
    const Matrix& user_factors = by_item_.partner_rows(users.factors, run);
    const Buffer<float>& user_biases = by_item_.partner_values(users.biases, run);
    const double loss =
        half_pass(by_item_.entries(), items, by_item_.first(), user_factors, user_biases, objective, run);
    by_item_.gather(items.factors, run);
    by_item_.gather(items.biases, run);
    return loss;
  }

 private:
  // Row 0 of `ratings` is row `first` of `moving`.
  double half_pass(const Csr& ratings, Side& moving, std::int64_t first, const Matrix& fixed_factors,
                   const Buffer<float>& fixed_biases, const Objective& objective, Run& run) const {
    const std::int64_t n_factors = moving.factors.cols();
    std::vector<RowSolver> solvers;
    solvers.reserve(run.threads());
    for (int thread = 0; thread < run.threads(); ++thread) solvers.emplace_back(n_factors);

    const auto improve = [&](RowSolver& solver, std::int32_t index) {
      const kernels::RowProblem problem = row_problem(ratings, index, problem_.to_unit, fixed_factors, fixed_biases);
      const kernels::RowPenalty penalty = objective.at(problem.count);
      float* row = moving.factors.row(first + index);
      float& bias = moving.biases[first + index];
      if (method_ == Method::kCcd) return solver.coordinate_descent(problem, penalty, objective.nonnegative, row, bias);
      if (n_factors <= kernels::kBlockWidth) return solver.cholesky(problem, penalty, row, bias);
      return solver.conjugate_gradient(problem, penalty, kCgOptions, row, bias);
    };
    const std::vector<std::int32_t> cuts = row_tasks(ratings, moving.factors.stride());
    return run.sum(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t task, int thread) {
      double loss = 0;
      for (std::int32_t index = cuts[task]; index < cuts[task + 1]; ++index) {
        if (ratings.row_size(index) > 0) loss += improve(solvers[thread], index);
      }
      return loss;
    });
  }

  const Problem& problem_;
  DistributedTranspose by_item_;
  Method method_;
};

}  // namespace

std::unique_ptr<Solver> make_alternating(const Problem& problem, Method method, Run& run) {
  return std::make_unique<Alternating>(problem, method, run);
}

}  // namespace parlearn::detail
