#include "recommenders/factorization/solver.hpp"

#include "ranks/ranks.hpp"

namespace parlearn::detail {

void Solver::run_passes(Parameters& parameters, const Passes& passes, Run& run) {
  for (int done = 0; done < passes.count; ++done) {
    const PassSettings settings = passes.settings(done);
    passes.report(run.ranks().sum(pass(parameters, settings.objective, settings.rate_scale, run)));
  }
}

}  // namespace parlearn::detail
