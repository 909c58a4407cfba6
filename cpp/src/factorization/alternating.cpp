// ALS (Zhou, Wilkinson, Schreiber and Pan, 2008) and CCD: all users against fixed items, then the reverse.
// They differ only in how a row is improved.
#include <vector>

#include "factorization/row_solver.hpp"
#include "factorization/solver.hpp"

namespace parlearn::detail {
namespace {

// Each pass starts from the last one's rows, so a few steps do as well as an exact solve. Beyond one block of
// factors they are also faster: O(k) an entry against O(k^2).
// Moving past the minimum anticipates the other side's reply, and saves about a pass in five.
constexpr kernels::GradientEffort kEffort{3, 1.3F};

class Alternating final : public Solver {
 public:
  Alternating(const Problem& problem, Method method, Run& run)
      : problem_(problem), by_item_(transpose(problem.ratings, run)), method_(method) {}

  double pass(Parameters& parameters, const Objective& objective, double /*cooling*/, Run& run) override {
    half_pass(problem_.ratings, parameters.users, parameters.items, objective, run);
    return half_pass(by_item_, parameters.items, parameters.users, objective, run);
  }

 private:
  double half_pass(const Csr& ratings, Side& moving, const Side& fixed, const Objective& objective, Run& run) const {
    const std::int64_t n_factors = moving.factors.cols();
    std::vector<RowSolver> solvers;
    solvers.reserve(run.threads());
    for (int thread = 0; thread < run.threads(); ++thread) solvers.emplace_back(n_factors);

    const auto improve = [&](RowSolver& solver, std::int32_t index) {
      const kernels::RowProblem problem = row_problem(ratings, index, problem_.to_unit, fixed);
      const kernels::RowPenalty penalty = objective.at(problem.count);
      float* row = moving.factors.row(index);
      float& bias = moving.biases[index];
      if (method_ == Method::kCcd) return solver.coordinate_descent(problem, penalty, objective.nonnegative, row, bias);
      if (n_factors <= kernels::kBlockWidth) return solver.cholesky(problem, penalty, row, bias);
      return solver.conjugate_gradient(problem, penalty, kEffort, row, bias);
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
  Csr by_item_;
  Method method_;
};

}  // namespace

std::unique_ptr<Solver> make_alternating(const Problem& problem, Method method, Run& run) {
  return std::make_unique<Alternating>(problem, method, run);
}

}  // namespace parlearn::detail
